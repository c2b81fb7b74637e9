// The power cap and the voltage offset of AMD's GPUs.

#include <fmt/format.h>

#include <cmath>

#include "controls/amd_gpu_files.hpp"
#include "controls/hwmon_cap.hpp"
#include "core/packages.hpp"
#include "core/registry.hpp"

namespace perwatt::amdgpu {
namespace {

Probe<DeviceControl> voltage_control(const Host& host, const Gpu& gpu) {
  const Overdrive table = overdrive_of(gpu);
  if (!table.voltage_offset) {
    return Unavailable{
        fmt::format("The driver offers no voltage offset for {}.", gpu.name),
        "It takes RDNA2 or later, and a boot with bit 0x4000 set in amdgpu.ppfeaturemask."};
  }
  if (!table.voltage_offset_range) {
    return Unavailable{
        fmt::format("The driver states no safe range for the voltage offset of {}.", gpu.name),
        "perwatt does not guess one, so there is no remedy."};
  }
  if (auto why = why_blocked(gpu, overdrive_file)) return *why;
  return DeviceControl{
      .range = *table.voltage_offset_range,
      .save =
          [gpu] {
            return std::vector{save_level(
                gpu, "gpu-voltage-offset",
                {{"offset_mv", std::llround(overdrive_of(gpu).voltage_offset.value())}})};
          },
      .set =
          [&host, gpu](double value) {
            edit_overdrive(host, gpu, {fmt::format("vo {}", std::llround(value))});
          },
      .read_back = [gpu]() -> std::optional<Span> {
        const auto offset = overdrive_of(gpu).voltage_offset;
        return offset ? std::optional{Span{*offset, *offset}} : std::nullopt;
      }};
}

/// An APU's cap limits its CPUs too.
Probe<DeviceControl> cap_control(const Host& host, const Gpu& gpu) {
  auto control = hwmon_cap(host, gpu.hwmon, {"gpu-cap-amdgpu", gpu.pci_address});
  if (!control)
    return Unavailable{fmt::format("The driver offers no power cap for {}.", gpu.name),
                       "There is no remedy."};
  if (auto why = why_unwritable(gpu.hwmon / "power1_cap",
                                "/sys/class/drm/card*/device/hwmon/hwmon*/power1_cap"))
    return *why;
  if (gpu.package) control->foreign_cpus = OtherJobs{host}.on_package(*gpu.package);
  return *control;
}

void restore_voltage(const Host& host, const SavedState& saved) {
  restore_then_level(host, saved, [&](const Gpu& gpu) {
    edit_overdrive(host, gpu, {fmt::format("vo {}", saved.values.at("offset_mv"))});
  });
}

void restore_cap(const Host& host, const SavedState& saved) {
  restore_hwmon_cap(host, gpu_at(host, saved.device).hwmon, saved);
}

const Registration<KnobDriver> cap_driver{{"gpu-cap", find_controls<Scope::card, cap_control>}};
const Registration<KnobDriver> voltage_driver{
    {"gpu-voltage-offset", find_controls<Scope::die, voltage_control>}};
const Registration<Restorer> cap_restorer{{"gpu-cap-amdgpu", restore_cap}};
const Registration<Restorer> voltage_restorer{{"gpu-voltage-offset", restore_voltage}};

}  // namespace
}  // namespace perwatt::amdgpu
