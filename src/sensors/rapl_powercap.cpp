#include <fmt/format.h>

#include <cerrno>

#include "core/parse.hpp"
#include "core/registry.hpp"
#include "sensors/powercap_zones.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

constexpr Joules microjoule{1e-6};

Part part_of_zone(const std::string& name) {
  if (name.starts_with("package-")) return Part::package;
  if (name.starts_with("psys")) return Part::platform;
  if (name == "core") return Part::cores;
  if (name == "uncore") return Part::integrated_gpu;
  return name == "dram" ? Part::dram : Part::unknown;
}

SensorInfo describe(const powercap::Zone& zone, const ProbeContext& context, Joules unit) {
  const std::string name = zone.is_mmio ? "mmio/" + zone.name : zone.name;
  SensorInfo info = zone.package ? context.on_package(name, part_of_zone(zone.kind), *zone.package)
                                 : context.on_node(name, part_of_zone(zone.kind), {0.001});
  info.source = zone.is_mmio ? "rapl-mmio" : "rapl";
  if (const auto range = read_integer(zone.folder / "max_energy_range_uj"); range > 0) {
    info.range = unit * static_cast<double>(*range);
  }
  if (const auto cpu = cpu_model(context.host); info.part == Part::cores && cpu && cpu->is_amd) {
    info.excluded_because = "one core only, inside its package";
  }
  return info;
}

/// On some AMD processors each die shows the whole package's counter, while Intel's dies have their
/// own. A die mirrors another if its reading falls between two readings of the other.
bool is_mirror(const Sensor& die, const Sensor& other) {
  if (die.info.part != other.info.part || die.info.device_id != other.info.device_id) return false;
  for (int attempt = 0; attempt < 2; ++attempt) {  // A wrap may spoil one attempt.
    const auto before = other.read().counter;
    const auto value = die.read().counter;
    if (before > Joules{0} && before <= value && value <= other.read().counter) return true;
  }
  return false;
}

Unavailable why_unreadable(const Path& counter, int error) {
  if (error != EACCES && error != EPERM) {
    return {fmt::format("Cannot read {}: {}.", counter.string(), error_text(error)),
            "See dmesg, or reboot the node. Do not unload the driver, which switches the CPU's "
            "power limits off."};
  }
  return {"Permission denied: only root may read the CPU's energy counters (RAPL).",
          "An administrator can allow it until the next boot with: sudo chmod a+r "
          "/sys/class/powercap/intel-rapl*/energy_uj",
          {{.pattern = "/sys/class/powercap/intel-rapl*/energy_uj", .mode = "0440"}}};
}

Unavailable why_no_zones(const Host& host) {
  if (host.is_virtual_machine()) {
    return {"This virtual machine exposes no CPU energy counters (RAPL).",
            "There is no remedy from inside it: use a bare-metal node."};
  }
#if defined(__x86_64__)
  return {"There are no CPU energy counters (RAPL) under /sys/class/powercap.",
          "Load their driver with: sudo modprobe intel_rapl_msr (for AMD too). In a container, "
          "/sys/devices/virtual/powercap must not be masked."};
#else
  return {"Only x86 processors have RAPL energy counters.",
          "Use --meter-command, if the node has a BMC."};
#endif
}

void probe_powercap(const ProbeContext& context) {
  SensorSet& found = context.found;
  const auto zones = powercap::zones(context.host);
  const auto dram_unit = powercap::corrected_dram_unit(context.host);
  if (zones.empty()) found.absences.push_back({"rapl", why_no_zones(context.host)});
  for (const powercap::Zone& zone : zones) {
    const Path counter = zone.folder / "energy_uj";
    const Joules unit =
        microjoule * (zone.kind == "dram" && dram_unit ? *dram_unit / powercap::old_dram_unit : 1);
    Sensor sensor{describe(zone, context, unit), counter_file(counter, unit)};
    SensorInfo& info = sensor.info;
    if (!read_text(counter)) {
      const int error = errno;
      found.absences.push_back(Absence::of(info, why_unreadable(counter, error)));
      continue;
    }
    for (const Sensor& other : found.sensors) {
      if (other.info.source != info.source) continue;
      const bool is_twin = other.info.name == info.name;
      if (is_twin) info.name += "@" + zone.folder.filename().string();
      if (is_twin || is_mirror(sensor, other)) info.excluded_because = "repeats " + other.info.name;
    }
    found.sensors.push_back(std::move(sensor));
  }
}

const Registration<SensorSource> rapl_powercap_source{
    {.name = "rapl", .rank = 10, .probe = probe_powercap}};

}  // namespace
}  // namespace perwatt
