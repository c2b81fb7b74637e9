#include "sensors/sensor_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "core/registry.hpp"
#include "sensors/containment.hpp"

namespace perwatt {
namespace {

bool is_alive(Sensor& sensor) {
  const Seconds deadline = now() + std::max(sensor.info.update_period * 5, Seconds{0.05});
  const Reading first = sensor.read();
  if (!first.counter) return first.power.has_value();
  while (now() < deadline) {
    const Reading later = sensor.read();
    if (later.counter && later.counter != first.counter) return true;
    if (later.power > Watts{0}) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return false;
}

}  // namespace

SensorSet open_sensors(const Host& host) {
  SensorSet set;
  for (const SensorSource& source : Registration<SensorSource>::all()) {
    try {
      source.probe(host, set);
    } catch (const std::exception& error) {
      set.absences.push_back({std::string{source.name},
                              {fmt::format("Probing {} failed: {}.", source.name, error.what()),
                               "Please report this, with the output of perwatt doctor."},
                              true});
    }
  }
  std::ranges::stable_sort(set.sensors, {},
                           [](const auto& sensor) { return sensor->info.part >= Part::gpu; });
  exclude_overlaps(set.sensors);
  return set;
}

void drop_frozen_sensors(SensorSet& set) {
  std::erase_if(set.sensors, [&](const auto& sensor) {
    if (is_alive(*sensor)) return false;
    set.absences.push_back(
        {sensor->info.name,
         {fmt::format("The energy counter of {} does not advance.", sensor->info.name),
          "There is no remedy from here: the firmware or hypervisor does not feed it."},
         sensor->info.excluded_because.empty()});
    return true;
  });
}

bool has_counted_sensor(const SensorSet& set) {
  return std::ranges::any_of(
      set.sensors, [](const auto& sensor) { return sensor->info.excluded_because.empty(); });
}

Unavailable why_no_meter(const SensorSet& set) {
  const auto blocked = std::ranges::find_if(set.absences, &Absence::hardware_exists);
  if (blocked != set.absences.end()) return blocked->why;
  const auto of_cpu = std::ranges::find(set.absences, "rapl", &Absence::name);
  if (of_cpu != set.absences.end()) return of_cpu->why;
  return {"No sensor meters this job's hardware.", "Run perwatt doctor for the details."};
}

}  // namespace perwatt
