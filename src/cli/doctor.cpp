#include <fmt/format.h>

#include "backends/backend.hpp"
#include "cli/command.hpp"
#include "cli/output.hpp"
#include "controls/control_session.hpp"
#include "core/registry.hpp"
#include "report/terminal_text.hpp"
#include "sensors/containment.hpp"
#include "sensors/sensor_set.hpp"

namespace perwatt::cli {
namespace {

std::vector<Finding> examine_sensors(const SensorSet& set) {
  std::vector<Finding> findings;
  for (const auto& sensor : set.sensors) {
    const SensorInfo& info = sensor->info;
    findings.push_back(
        {info.name, info.excluded_because.empty()
                        ? fmt::format("{}, through {}", describe_coverage({info}), info.source)
                        : "shown but not counted: " + info.excluded_because});
  }
  for (const Absence& absence : set.absences) findings.push_back({absence.name, absence.why});
  return findings;
}

Finding examine_knob(const Knob& knob, const Host& host) {
  const auto opened = open_control(knob, host, Reach::job);
  if (const auto* absent = std::get_if<Unavailable>(&opened))
    return {std::string{knob.name}, *absent};
  return {std::string{knob.name}, std::get<std::unique_ptr<Control>>(opened)->describe()};
}

class Doctor {
 public:
  explicit Doctor(Arguments& /*arguments*/) {}

  [[nodiscard]] static Ending run(const Context& context) {
    const ResultFile file{context};
    const Host& host = context.host;
    SensorSet sensors = open_sensors(host);
    drop_frozen_sensors(sensors);
    Checkup checkup{.sensors = examine_sensors(sensors)};
    bool can_set_clock = false;
    for (const Knob& knob : Registration<Knob>::all()) {
      const Finding& finding = checkup.knobs.emplace_back(examine_knob(knob, host));
      if (knob.name == "cpu-clock")
        can_set_clock = !std::holds_alternative<Unavailable>(finding.state);
    }
    checkup.knobs.push_back({"threads", fmt::format("sets OMP_NUM_THREADS; the job's CPUs are {}",
                                                    format_cpu_set(affinity_mask()))});
    for (const Backend& backend : Registration<Backend>::all()) {
      checkup.backends.push_back({std::string{backend.name}, backend.probe()});
    }
    for (const Path& journal : JournalFolder::list(host)) {
      if (owner_is_alive(journal)) continue;
      checkup.warnings.push_back(fmt::format(
          "A dead run left settings changed ({}). Run: perwatt restore", journal.string()));
    }
    checkup.next_command = fmt::format("perwatt tune --over {}{} -- perwatt linpack",
                                       can_set_clock ? "cpu-clock" : "threads",
                                       has_counted_sensor(sensors) ? "" : " --objective time");
    print(simulation_notice(host) + terminal_text(checkup));
    file.save(checkup);
    return {};
  }
};

const Registration<Command> registration{
    {.name = "doctor",
     .summary = "List the sensors, knobs and back ends, and why any of them does not work here",
     .examples = "  perwatt doctor",
     .declare = declare<Doctor>}};

}  // namespace
}  // namespace perwatt::cli
