#include "sensors/sensor_set.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "core/registry.hpp"
#include "sensors/containment.hpp"

namespace perwatt {
namespace {

bool is_alive(const Sensor& sensor) {
  const Seconds deadline =
      now() + std::clamp(sensor.info.update_period * 5, Seconds{0.05}, Seconds{3});
  const Reading first = sensor.read();
  while (now() < deadline) {
    const Reading later = sensor.read();
    if (later.power > Watts{0} || (later.counter && later.counter != first.counter)) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return false;
}

bool reads_every_package(const SensorSet& set) {
  std::vector<SensorInfo> readable;
  for (const Sensor& sensor : set.sensors) {
    if (sensor.info.part == Part::package || sensor.info.part == Part::dram)
      readable.push_back(sensor.info);
  }
  return !readable.empty() && std::ranges::all_of(set.absences, [&](const Absence& absence) {
    return (absence.part != Part::package && absence.part != Part::dram) ||
           is_covered(*absence.part, absence.device_id, readable);
  });
}

void probe(const SensorSource& source, const Survey& survey) {
  try {
    source.probe(survey);
  } catch (const std::exception& error) {
    survey.found.absences.push_back(
        {std::string{source.name},
         {fmt::format("Probing {} failed: {}.", source.name, error.what()),
          "Please report this, with the output of perwatt doctor."}});
  }
  for (Sensor& sensor : survey.found.sensors) {
    if (sensor.info.source.empty()) sensor.info.source = source.name;
  }
}

void drop_ignored(SensorSet& set, const std::string& name) {
  const auto dropped =
      std::erase_if(set.sensors, [&](const Sensor& sensor) { return sensor.info.name == name; }) +
      std::erase_if(set.absences, [&](const Absence& absence) { return absence.name == name; });
  if (dropped == 0 && Registration<SensorSource>::find(name) == nullptr) {
    throw InputError(
        fmt::format("There is no sensor '{}' to ignore. perwatt doctor lists them.", name));
  }
}

}  // namespace

SensorSet open_sensors(const Host& host, const SensorOptions& options) {
  auto sources = Registration<SensorSource>::all();
  std::ranges::stable_sort(sources, {}, &SensorSource::rank);
  SensorSet set;
  const OtherJobs others{host};
  for (const SensorSource& source : sources) {
    if (std::ranges::count(options.ignored, source.name) > 0) continue;
    if (source.is_cpu_fallback && !options.try_every_route && reads_every_package(set)) continue;
    probe(source, {host, others, options, set});
  }
  for (const std::string& name : options.ignored) drop_ignored(set, name);
  for (Sensor& sensor : set.sensors) {
    if (sensor.info.part == Part::gpu ? host.job().may_share_gpus : host.job().is_unconfined)
      sensor.info.shared = true;
  }
  // A node with a GPU that is not the job's is not the job's alone.
  const bool has_foreign_gpu = std::ranges::any_of(set.sensors, [](const Sensor& sensor) {
    return sensor.info.part == Part::gpu &&
           (sensor.info.shared || !sensor.info.excluded_because.empty());
  });
  for (Sensor& sensor : set.sensors) {
    const bool spans_gpus = sensor.info.device_id.empty() &&
                            (sensor.info.part == Part::node || sensor.info.part == Part::gpu);
    if (!spans_gpus || !has_foreign_gpu) continue;
    if (sensor.info.part == Part::gpu) sensor.info.excluded_because = "it may not be the job's";
    if (!host.job().has_whole_node) sensor.info.shared = true;
  }
  return set;
}

void drop_frozen_sensors(SensorSet& set) {
  std::erase_if(set.sensors, [&](const Sensor& sensor) {
    if (is_alive(sensor)) return false;
    const SensorInfo& info = sensor.info;
    set.absences.push_back(
        {info.name,
         {fmt::format("The reading of {} does not advance.", info.name),
          "There is no remedy from here: the firmware or hypervisor does not feed it."},
         info.excluded_because.empty() ? std::optional{info.part} : std::nullopt,
         info.device_id});
    return true;
  });
}

std::vector<SensorInfo> counted_sensors(const SensorSet& set) {
  const auto reasons = exclusions(set.sensors, std::vector<bool>(set.sensors.size(), true));
  std::vector<SensorInfo> counted;
  for (std::size_t i = 0; i < reasons.size(); ++i) {
    if (reasons[i].empty()) counted.push_back(set.sensors[i].info);
  }
  return counted;
}

Unavailable why_no_meter(const SensorSet& set) {
  const auto blocked =
      std::ranges::find_if(set.absences, [](const Absence& a) { return a.part.has_value(); });
  if (blocked != set.absences.end()) return blocked->why;
  const auto of_cpu = std::ranges::find(set.absences, "rapl", &Absence::name);
  if (of_cpu != set.absences.end()) return of_cpu->why;
  return {"No sensor meters this job's hardware.", "Run perwatt doctor for the details."};
}

}  // namespace perwatt
