#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

class PowercapZone final : public Sensor {
 public:
  explicit PowercapZone(Path counter) : counter_(std::move(counter)) {}

  Reading read() override {
    const auto microjoules = read_integer(counter_);
    if (!microjoules || *microjoules < 0) return {};
    return {.counter = Joules{static_cast<double>(*microjoules) * 1e-6}};
  }

 private:
  Path counter_;
};

Part part_named(const std::string& name) {
  if (name.starts_with("package-")) return Part::package;
  if (name.starts_with("psys")) return Part::platform;
  if (name == "core") return Part::cores;
  if (name == "uncore") return Part::integrated_gpu;
  return name == "dram" ? Part::dram : Part::unknown;
}

/// Packages with a CPU that is not the job's, by name. "package-?" stands for any.
std::set<std::string> shared_packages(const Host& host) {
  std::set<std::string> names;
  for (const int cpu : difference(host.online_cpus(), host.job_cpus())) {
    const auto file =
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/physical_package_id", cpu);
    names.insert("package-" + read_text(host.path(file)).value_or("?"));
  }
  return names;
}

/// The numbers in a zone's folder name only tell the order of registration, so zones go by their
/// `name` files. A folder such as intel-rapl:0:1 is a child of intel-rapl:0.
SensorInfo identify(const Path& zone, const std::set<std::string>& shared) {
  const auto levels = split(zone.filename().string(), ':');
  const std::string name = read_text(zone / "name").value_or(zone.filename());
  const std::string top =
      read_text(zone.parent_path() / (levels[0] + ":" + levels[1]) / "name").value_or(name);
  const std::string component = levels.size() > 2 ? top + "/" + name : name;
  const std::string package = top.substr(0, top.find("-die-"));
  SensorInfo info{.name = levels[0] == "intel-rapl" ? component : "mmio/" + component,
                  .source = "rapl",
                  .part = part_named(name),
                  .component = component,
                  .device_id = package,
                  .update_period = {0.001},
                  .shared = shared.contains(package) || shared.contains("package-?") ||
                            (part_named(top) != Part::package && !shared.empty())};
  if (const auto range = read_integer(zone / "max_energy_range_uj"); range > 0) {
    info.range = Joules{static_cast<double>(*range) * 1e-6};
  }
  return info;
}

/// On some AMD processors each die shows the whole package's counter, while Intel's dies have
/// their own. A mirror reads between two readings of the original.
bool is_mirror(Sensor& die, Sensor& other) {
  if (die.info.part != other.info.part || die.info.device_id != other.info.device_id) return false;
  for (int attempt = 0; attempt < 2; ++attempt) {  // One may straddle a wrap.
    const auto before = other.read().counter;
    const auto value = die.read().counter;
    if (before > Joules{0} && before <= value && value <= other.read().counter) return true;
  }
  return false;
}

Unavailable why_unreadable(const Path& counter, int error) {
  if (error != EACCES && error != EPERM) {
    return {fmt::format("Cannot read {}: {}.", counter.string(), error_text(error)),
            "Reloading the driver may help: sudo modprobe -r intel_rapl_msr && sudo modprobe "
            "intel_rapl_msr"};
  }
  return {"Permission denied: only root may read the CPU's energy counters (RAPL).",
          "An administrator can allow it until the next boot with: sudo chmod a+r "
          "/sys/class/powercap/intel-rapl*/energy_uj"};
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
  return {"Only x86 processors have RAPL energy counters.", "There is no remedy."};
#endif
}

void probe_powercap(const Host& host, SensorSet& found) {
  const Path folder = host.path("/sys/class/powercap");
  std::vector<Path> zones = list_folder(folder, "intel-rapl:");
  std::ranges::copy(list_folder(folder, "intel-rapl-mmio:"), std::back_inserter(zones));
  if (zones.empty()) return found.absences.push_back({"rapl", why_no_zones(host)});

  const auto shared = shared_packages(host);
  for (const Path& zone : zones) {
    auto sensor = std::make_unique<PowercapZone>(zone / "energy_uj");
    SensorInfo& info = sensor->info = identify(zone, shared);
    if (!read_text(zone / "energy_uj")) {
      const Unavailable why = why_unreadable(zone / "energy_uj", errno);
      const bool is_of_total =
          info.name == info.component && (info.part == Part::package || info.part == Part::dram);
      found.absences.push_back({info.name, why, is_of_total});
      continue;
    }
    for (const auto& other : found.sensors) {
      if (other->info.name == info.name) info.name += "@" + zone.filename().string();
      if (is_mirror(*sensor, *other)) info.component = other->info.component;
    }
    found.sensors.push_back(std::move(sensor));
  }
}

const Registration<SensorSource> registration{{.name = "rapl", .probe = probe_powercap}};

}  // namespace
}  // namespace perwatt
