#include <fmt/format.h>

#include "core/registry.hpp"
#include "sensors/hsmp_chips.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

/// Each read is a message to the socket's firmware, which answers with the power of the moment.
constexpr Seconds hsmp_period{0.05};

void probe_hsmp(const ProbeContext& context) {
  const auto chips = hsmp_chips(context.host);
  for (const auto& [socket, chip] : chips) {
    SensorInfo info =
        context.on_package(fmt::format("hsmp/package-{}", socket), Part::package, socket);
    info.update_period = hsmp_period;
    context.found.sensors.push_back({info, power_file(chip / "power1_input", {1e-6})});
  }
  if (!chips.empty()) return;
  context.add_absence("hsmp", "hwmon shows no socket of an AMD server.",
                      "On an EPYC, with a recent kernel: sudo modprobe -a hsmp_acpi amd_hsmp");
}

const Registration<SensorSource> hsmp_source{
    {.name = "hsmp", .rank = 41, .is_cpu_fallback = true, .probe = probe_hsmp}};

}  // namespace
}  // namespace perwatt
