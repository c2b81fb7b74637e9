#include <fmt/format.h>

#include <algorithm>

#include "backends/backend.hpp"
#include "cli/command.hpp"
#include "cli/node_options.hpp"
#include "cli/result_file.hpp"
#include "controls/control.hpp"
#include "controls/journal.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "measure/cross_check.hpp"
#include "report/figures.hpp"
#include "sensors/containment.hpp"
#include "sensors/sensor_set.hpp"

namespace perwatt::cli {
namespace {

/// Whether one sensor, knob or back end works here, with its description or the reason why not.
struct Finding {
  std::string name;
  Probe<std::string> state;
  /// It changes nothing for the user, like a spare route to a meter or hardware that the node
  /// lacks. The short report gives only its name.
  bool is_minor = false;

  void fields(auto& field) {
    const auto* why = std::get_if<Unavailable>(&state);
    field("name", name);
    field("available", why == nullptr);
    field("minor", is_minor);
    if (why == nullptr) {
      field("description", std::get<std::string>(state));
    } else {
      field("reason", why->reason);
      field("remedy", why->remedy);
    }
  }
};

/// The result of `doctor`.
struct Checkup {
  /// What a total on this node covers, what can be set, and the one thing to do next.
  Json summary;
  std::vector<Finding> sensors, knobs, backends;
  std::vector<std::string> warnings;
  /// Lines for systemd-tmpfiles that grant all that lacks only permission.
  std::vector<std::string> rules;
  /// What to try first on this machine.
  std::string next_command;

  void fields(auto& field) {
    field("summary", summary);
    field("sensors", sensors);
    field("knobs", knobs);
    field("backends", backends);
    field("warnings", warnings);
    field("rules", rules);
    field("next_command", next_command);
  }
};

/// The sensors that make the total on this node. A slow node meter counts only in long runs.
struct CountedSensors {
  std::vector<SensorInfo> of_long_runs;
  std::vector<SensorInfo> of_short_runs;

  explicit CountedSensors(SensorSet set) : of_long_runs(counted_sensors(set)) {
    std::erase_if(set.sensors, [](const Sensor& sensor) {
      return sensor.info.part == Part::node && sensor.info.update_period >= Seconds{1};
    });
    of_short_runs = counted_sensors(set);
  }

  [[nodiscard]] bool have(const SensorInfo& sensor) const {
    return std::ranges::count(of_long_runs, sensor.name, &SensorInfo::name) > 0 ||
           std::ranges::count(of_short_runs, sensor.name, &SensorInfo::name) > 0;
  }
};

std::vector<Finding> examine_sensors(const SensorSet& set) {
  const CountedSensors totals{set};
  const auto reasons = exclusions(set.sensors, std::vector<bool>(set.sensors.size(), true));
  std::vector<Finding> findings;
  for (std::size_t i = 0; i < set.sensors.size(); ++i) {
    const SensorInfo& info = set.sensors[i].info;
    const auto power = set.sensors[i].read().power;
    const auto use = totals.have(info)
                         ? fmt::format("{}, through {}", describe_coverage({info}), info.source)
                         : "shown but not counted: " + reasons[i];
    findings.push_back(
        {info.name, use + (power ? "; now " + figure(*power) : ""), !totals.have(info)});
  }
  for (const Absence& absence : set.absences) {
    const bool explains_all =
        totals.of_long_runs.empty() && absence.why.text() == why_no_meter(set).text();
    const bool matters =
        explains_all || absence.is_broken || !is_covered(absence, totals.of_short_runs);
    findings.push_back({absence.name, absence.why, !matters});
  }
  return findings;
}

std::vector<Finding> examine_knobs(const Host& host) {
  std::vector<Finding> findings;
  for (const Knob& knob : all_knobs()) {
    const std::string name{knob.name};
    const auto opened = Control::open(name, host);
    if (const auto* why = std::get_if<Unavailable>(&opened)) {
      // Every node has a CPU clock, so its absence wants explaining. Few have a voltage offset.
      const bool has_no_hardware = why->reason == knob.why_absent(host).reason ||
                                   (knob.takes_only_explicit_values && !is_for_want_of_root(*why));
      const bool is_cpu_clock = knob.device == KnobDevice::cpu && knob.effect == Effect::core_clock;
      findings.push_back({name, *why, has_no_hardware && !is_cpu_clock});
    } else {
      findings.push_back({name, std::get<Control>(opened).describe()});
    }
  }
  findings.push_back({"threads", fmt::format("sets OMP_NUM_THREADS; the job's CPUs are {}",
                                             format_cpu_set(affinity_mask()))});
  return findings;
}

/// The rules are in the format of systemd-tmpfiles. Whoever may set a knob needs a place for the
/// journal too.
std::vector<std::string> rules_for(const Checkup& checkup) {
  std::vector<std::string> rules;
  for (const auto* findings : {&checkup.sensors, &checkup.knobs}) {
    for (const Finding& finding : *findings) {
      const auto* absent = std::get_if<Unavailable>(&finding.state);
      if (absent == nullptr || absent->grants.empty()) continue;
      if (findings == &checkup.knobs) add_once(rules, "d /run/perwatt 1770 root perwatt -");
      for (const Grant& grant : absent->grants) {
        if (grant.pattern.starts_with("/sys"))
          add_once(rules, fmt::format("z {} {} root perwatt -", grant.pattern, grant.mode));
      }
    }
  }
  return rules;
}

std::vector<std::string> pending_changes(const Host& host) {
  std::vector<std::string> warnings;
  for (const JournalFile& journal : list_journals(host)) {
    if (owner_is_alive(journal.path)) continue;
    warnings.push_back(
        fmt::format("perwatt set, or a dead run, has left settings changed ({}). To undo that, "
                    "run: perwatt restore",
                    journal.path.string()));
  }
  return warnings;
}

/// A back end is probed with N-body, which is the one workload that all of them have.
Finding examine(const Backend& backend, const Host& host) {
  const auto found = probe_backend(backend, "nbody", host);
  const auto* open = std::get_if<OpenBackend>(&found);
  if (open == nullptr) return {std::string{backend.name}, std::get<Unavailable>(found), true};
  return {open->name, open->device.name};
}

bool works(const Finding& finding) { return std::holds_alternative<std::string>(finding.state); }

std::string meters_summary(const SensorSet& set) {
  const CountedSensors totals{set};
  if (totals.of_long_runs.empty()) return "none. " + why_no_meter(set).reason;
  std::vector<std::string> clauses;
  if (!totals.of_short_runs.empty()) {
    const auto lacking = std::ranges::find_if(set.absences, [&](const Absence& absence) {
      return absence.part != Part::node && !is_covered(absence, totals.of_short_runs);
    });
    clauses.push_back(
        describe_coverage(totals.of_short_runs) +
        (lacking == set.absences.end() ? "" : ", incomplete without " + lacking->name));
  }
  const SensorInfo& outermost = totals.of_long_runs[0];
  if (std::ranges::count(totals.of_short_runs, outermost.name, &SensorInfo::name) == 0) {
    clauses.push_back(fmt::format("{} in runs of {} or more", describe_coverage({outermost}),
                                  rough_time(outermost.update_period * updates_for_precision)));
  }
  return join(clauses, "; ");
}

Json summary_of(const Checkup& checkup, const SensorSet& sensors) {
  std::vector<std::string> knobs;
  bool lacks_access = !checkup.rules.empty();
  for (const Finding& knob : checkup.knobs) {
    if (works(knob)) {
      knobs.push_back(knob.name);
    } else if (is_for_want_of_root(std::get<Unavailable>(knob.state))) {
      lacks_access = true;
    }
  }
  const bool has_only_threads = knobs.size() == 1;
  std::string next_step = checkup.next_command;
  if (!checkup.warnings.empty()) {
    next_step = "perwatt restore";
  } else if (lacks_access && (has_only_threads || counted_sensors(sensors).empty())) {
    next_step = "ask an administrator to grant the access that is shown below";
  }
  return {{"meters", meters_summary(sensors)},
          {"knobs", (has_only_threads ? "only " : "") + join(knobs, ", ")},
          {"next_step", next_step}};
}

class Doctor {
 public:
  explicit Doctor(Arguments& arguments) {
    arguments.flag("--all", shows_all_,
                   "Also explain what the node lacks, and what is not counted");
    declare_whole_node(arguments, whole_node_);
    declare_sensor_options(arguments, sensor_options_);
  }

  [[nodiscard]] ExitStatus run(const Context& context) const {
    const ResultFile file{context};
    const Host host = job_host(context, whole_node_);
    SensorSet sensors = open_sensors(host, sensor_options_);
    drop_frozen_sensors(sensors);
    drop_faulty_meters(sensors);
    Checkup checkup{.sensors = examine_sensors(sensors),
                    .knobs = examine_knobs(host),
                    .warnings = pending_changes(host)};
    for (const Backend& backend : backends()) checkup.backends.push_back(examine(backend, host));
    checkup.rules = rules_for(checkup);
    const auto clock = std::ranges::find(checkup.knobs, "cpu-clock", &Finding::name);
    checkup.next_command = fmt::format("perwatt tune --over {}{} -- perwatt linpack",
                                       works(*clock) ? "cpu-clock" : "threads",
                                       counted_sensors(sensors).empty() ? " --objective time" : "");
    checkup.summary = summary_of(checkup, sensors);
    file.show_and_save(file.result("doctor", checkup), shows_all_);
    if (!shows_all_) print("\nFor every reason and remedy: perwatt doctor --all\n");
    return {};
  }

 private:
  bool shows_all_ = false;
  bool whole_node_ = false;
  SensorOptions sensor_options_{.try_every_route = true};
};

const Registration<Command> doctor_command{
    {.name = "doctor",
     .summary = "List the sensors, knobs and back ends, and why any of them does not work here",
     .examples = "  perwatt doctor\n  perwatt doctor --all",
     .declare = declare<Doctor>}};

}  // namespace
}  // namespace perwatt::cli
