#include "sensors/sensor_set.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/registry.hpp"
#include "core/wait.hpp"
#include "sensors/containment.hpp"

namespace perwatt {
namespace {

bool is_alive(const Sensor& sensor) {
  const Reading first = sensor.read();
  const auto has_advanced = [&] {
    const Reading later = sensor.read();
    return later.power > Watts{0} || (later.counter && later.counter != first.counter);
  };
  const Seconds timeout = std::clamp(sensor.info.update_period * 5, Seconds{0.05}, Seconds{3});
  return wait_until(has_advanced, timeout, Seconds{0.001});
}

bool reads_every_package(const SensorSet& set) {
  std::vector<SensorInfo> readable;
  for (const Sensor& sensor : set.sensors) {
    if (sensor.info.part == Part::package || sensor.info.part == Part::dram)
      readable.push_back(sensor.info);
  }
  return !readable.empty() && std::ranges::all_of(set.absences, [&](const Absence& absence) {
    return (absence.part != Part::package && absence.part != Part::dram) ||
           is_covered(absence, readable);
  });
}

void probe(const SensorSource& source, const ProbeContext& context) {
  try {
    source.probe(context);
  } catch (const std::exception& error) {
    context.add_absence(std::string{source.name},
                        fmt::format("Probing {} failed: {}.", source.name, error.what()),
                        "Please report this, with the output of perwatt doctor.");
  }
  for (Sensor& sensor : context.found.sensors) {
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

bool is_of_gpu(const SensorInfo& sensor) {
  return sensor.part == Part::gpu || (sensor.part == Part::module && sensor.source == "nvml");
}

/// On a shared node where nothing holds the job to its own devices, any may do others' work too.
void mark_unconfined(SensorSet& set, const Job& job) {
  for (Sensor& sensor : set.sensors) {
    const Part part = sensor.info.part;
    const bool has_gpu = part == Part::gpu || part == Part::gpu_tile || part == Part::module;
    const bool has_cpus = part != Part::gpu && part != Part::gpu_tile;
    if ((has_gpu && job.may_share_gpus) || (has_cpus && job.is_unconfined))
      sensor.info.shared = true;
  }
}

/// A module's meter on the board is the job's if the module's GPUs are, whoever has its CPUs.
/// Otherwise the job's share is read from the meters of the parts.
void assign_modules(SensorSet& set, const OtherJobs& others) {
  std::vector<SensorInfo> gpus;
  for (const Sensor& sensor : set.sensors) {
    if (is_of_gpu(sensor.info) && !sensor.info.device_id.empty()) gpus.push_back(sensor.info);
  }
  for (Sensor& sensor : set.sensors) {
    SensorInfo& module = sensor.info;
    if (module.part != Part::module || !module.package) continue;
    module.shared = module.shared || !others.on_package(*module.package).empty();
    if (is_of_gpu(module) || (gpus.empty() && !set.is_nvml_empty)) continue;
    auto held = gpus;
    std::erase_if(
        held, [&](const SensorInfo& gpu) { return gpu.package && gpu.package != module.package; });
    const bool are_all_ours =
        std::ranges::all_of(held, &std::string::empty, &SensorInfo::excluded_because);
    module.excluded_because = !held.empty() && are_all_ours ? "" : "its GPU is not the job's";
    module.shared = module.shared || std::ranges::any_of(held, &SensorInfo::shared);
  }
}

/// A node with a GPU that is not the job's is not the job's alone.
void mark_foreign_gpus(SensorSet& set, const Job& job) {
  const bool has_foreign_gpu = std::ranges::any_of(set.sensors, [](const Sensor& sensor) {
    const SensorInfo& info = sensor.info;
    return is_of_gpu(info) && !info.device_id.empty() &&
           (info.shared || !info.excluded_because.empty());
  });
  for (Sensor& sensor : set.sensors) {
    const bool spans_gpus = sensor.info.device_id.empty() &&
                            (sensor.info.part == Part::node || sensor.info.part == Part::gpu);
    const bool may_be_foreign = has_foreign_gpu || sensor.info.shared;
    if (!spans_gpus || !may_be_foreign) continue;
    if (sensor.info.part == Part::gpu) sensor.info.excluded_because = "it may not be the job's";
    if (!job.has_whole_node) sensor.info.shared = true;
  }
}

}  // namespace

SensorSet open_sensors(const Host& host, const SensorOptions& options) {
  auto sources = Registration<SensorSource>::all();
  std::ranges::stable_sort(sources, {}, &SensorSource::rank);
  SensorSet set{.usual_time = options.usual_time};
  const OtherJobs others{host};
  for (const SensorSource& source : sources) {
    if (std::ranges::count(options.ignored, source.name) > 0) continue;
    if (source.is_cpu_fallback && !options.try_every_route && reads_every_package(set)) continue;
    probe(source, {host, others, options, set});
  }
  for (const std::string& name : options.ignored) drop_ignored(set, name);
  mark_unconfined(set, host.job());
  assign_modules(set, others);
  mark_foreign_gpus(set, host.job());
  return set;
}

void drop_frozen_sensors(SensorSet& set) {
  std::erase_if(set.sensors, [&](const Sensor& sensor) {
    if (is_alive(sensor)) return false;
    set.absences.push_back(Absence::of(
        sensor.info,
        {fmt::format("The reading of {} does not advance.", sensor.info.name),
         "There is no remedy from here: the firmware or hypervisor does not feed it."}));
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
