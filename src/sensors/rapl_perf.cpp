#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "core/parse.hpp"
#include "core/registry.hpp"
#include "sensors/powercap_zones.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

struct Event {
  const char* file;
  const char* suffix;
  Part part;
};

constexpr Event events[] = {{"energy-pkg", "", Part::package}, {"energy-ram", "/dram", Part::dram}};

/// The kernel extends the counter to 64 bits, so it never wraps.
std::function<Reading()> reader(File opened, Joules unit) {
  return [counter = std::make_shared<File>(std::move(opened)), unit] {
    std::uint64_t count = 0;
    ::lseek(counter->descriptor(), 0, SEEK_SET);  // For a simulated host's file.
    if (::read(counter->descriptor(), &count, sizeof count) != sizeof count) return Reading{};
    return Reading{.counter = unit * static_cast<double>(count)};
  };
}

Unavailable why_unopened(int error) {
  if (error != EACCES && error != EPERM) {
    return {fmt::format("perf_event_open fails: {}.", error_text(error)),
            "In a container, allow that system call."};
  }
  return {"Permission denied: perf_event_paranoid keeps users from the CPU's energy counters.",
          "An administrator can allow it with: sudo sysctl kernel.perf_event_paranoid=0"};
}

void probe_perf(const ProbeContext& context) {
  const Path pmu = context.host.path("/sys/bus/event_source/devices/power");
  const auto type = read_integer(pmu / "type");
  if (!type || !read_text(pmu / "events/energy-pkg")) {
    return context.add_absence("perf", "perf_event has no CPU energy events.",
                               "On a bare-metal x86 node: sudo modprobe rapl");
  }
  // Some kernels list each die of an AMD package, and all read the package's counter.
  const bool has_one_counter = cpu_model(context.host).value_or(CpuModel{}).is_amd;
  // perf had the wrong unit for at least as long as powercap, and its own files do not show it.
  const auto dram_unit = powercap::corrected_dram_unit(context.host);
  const double dram_factor = dram_unit ? *dram_unit / Joules{0x1p-16} : 1;
  std::set<long> packages;
  for (const int cpu : read_cpu_set(pmu / "cpumask")) {
    const CpuPlace place = place_of_cpu(context.host, cpu);
    const bool is_first_die = packages.insert(place.package).second;
    if (!is_first_die && has_one_counter) continue;
    for (const Event& event : events) {
      const Path file = pmu / "events" / event.file;
      const auto config = read_field(file, "event=");
      const auto scale = parse_number(read_text(file.string() + ".scale").value_or(""));
      if (!config || !scale) continue;
      const auto name =
          fmt::format("perf/package-{}{}{}", place.package,
                      is_first_die ? "" : fmt::format("-die-{}", place.die), event.suffix);
      const SensorInfo info = context.on_package(name, event.part, place.package);
      File counter =
          context.host.open_perf_counter(*type, std::strtoull(config->c_str(), nullptr, 0), cpu);
      if (counter) {
        const Joules unit{*scale * (event.part == Part::dram ? dram_factor : 1)};
        context.found.sensors.push_back({info, reader(std::move(counter), unit)});
      } else {
        context.found.absences.push_back(Absence::of(info, why_unopened(errno)));
      }
    }
  }
}

const Registration<SensorSource> rapl_perf_source{
    {.name = "perf", .rank = 11, .is_cpu_fallback = true, .probe = probe_perf}};

}  // namespace
}  // namespace perwatt
