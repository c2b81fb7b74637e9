// The power cap of NVIDIA's GPUs. They have no voltage offset.

#include <cmath>

#include "controls/nvidia_gpu.hpp"
#include "core/registry.hpp"

namespace perwatt::nvml {
namespace {

Probe<DeviceControl> cap_control(const Handle& handle) {
  unsigned least = 0;
  const auto most = handle.get("nvmlDeviceGetPowerManagementLimitConstraints", &least);
  if (!most) return handle.why_not_offered();
  if (auto why = handle.why_blocked()) return *why;
  return DeviceControl{
      .range = {least / 1000.0, *most / 1000.0},
      .save =
          [handle] {
            const auto limit = handle.get("nvmlDeviceGetPowerManagementLimit");
            if (!limit)
              throw Error(fmt::format("Cannot read the power limit of {}.", handle.gpu.name));
            return std::vector<SavedState>{
                {"gpu-cap-nvml", handle.gpu.uuid, {{"limit_mw", *limit}}}};
          },
      .set =
          [handle](double value) {
            handle.change("nvmlDeviceSetPowerManagementLimit",
                          static_cast<unsigned>(std::lround(value * 1000)));
          },
      .read_back = [handle]() -> std::optional<Span> {
        // A BMC may impose a lower one.
        auto limit = handle.get("nvmlDeviceGetEnforcedPowerLimit");
        if (!limit) limit = handle.get("nvmlDeviceGetPowerManagementLimit");
        return limit ? std::optional{Span{*limit / 1000.0, *limit / 1000.0}} : std::nullopt;
      }};
}

Probe<std::vector<DeviceControl>> find_power_limits(const Host& host) {
  return find_controls(host, cap_control);
}

Probe<std::vector<DeviceControl>> find_no_voltages(const Host& host) {
  return find_controls(host, &Handle::why_not_offered);
}

void restore_power_limit(const Host& host, const SavedState& saved) {
  const Handle handle = handle_of(host, saved);
  const auto limit = static_cast<unsigned>(saved.values.at("limit_mw"));
  if (handle.get("nvmlDeviceGetPowerManagementLimit") != limit)
    handle.change("nvmlDeviceSetPowerManagementLimit", limit);
}

const Registration<KnobDriver> cap_driver{{"gpu-cap", find_power_limits}};
const Registration<KnobDriver> voltage_driver{{"gpu-voltage-offset", find_no_voltages}};
const Registration<Restorer> cap_restorer{{"gpu-cap-nvml", restore_power_limit}};

}  // namespace
}  // namespace perwatt::nvml
