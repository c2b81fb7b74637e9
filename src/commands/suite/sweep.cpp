#include "commands/suite/sweep.hpp"

#include <fmt/format.h>

#include "commands/suite/node_runs.hpp"
#include "sensors/sensor_set.hpp"
#include "tune/space.hpp"

namespace perwatt {
namespace {

/// The number of settings is limited because each takes minutes.
constexpr std::size_t most_suite_settings = 100;

/// Keeps `count` evenly spread values, with the highest first.
void thin_out(std::vector<Choice>& values, std::size_t count) {
  std::ranges::sort(values, std::greater{}, &Choice::number);
  if (values.size() <= count) return;
  std::vector<Choice> kept;
  for (std::size_t i = 0; i < count; ++i)
    kept.push_back(values[i * (values.size() - 1) / (count - 1)]);
  values = kept;
}

}  // namespace

NodeSweep::NodeSweep(const SuiteRules& rules, const Group& ranks,
                     const std::vector<std::string>& over, std::vector<std::string>& warnings)
    : rules_(rules), ranks_(ranks) {
  const auto given = parse_parameters(over, "--over", true, {});
  if (const SensorSet sensors = open_sensors(rules.host, rules.sensors);
      counted_sensors(sensors).empty())
    throw Error("Energy is not measured here, so no default can be chosen for it. " +
                why_no_meter(sensors).text());
  // A bare knob's values are those of the first node.
  auto parameters = given;
  std::ignore = resolve_parameters(parameters, rules.host, false, warnings);
  std::vector<std::string> listings;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].values.empty()) thin_out(parameters[i].values, given.size() == 1 ? 14 : 4);
    listings.push_back(listing(parameters[i]));
  }
  parameters = parse_parameters(from_all(ranks, listings)[0], "--over", true, {});
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i].values.empty()) parameters[i] = given[i];
  }
  controls_ = resolve_parameters(parameters, rules.host, false, warnings);
  plan_ = {combinations(baseline_setting(parameters, controls_), parameters),
           given.size() == 1 && given[0].values.empty()};
  const auto counts = from_all(ranks, plan_.settings.size());
  if (std::ranges::count(counts, counts[0]) != std::ssize(counts))
    throw Error("The nodes differ in their present settings. Make them alike first.");
  if (counts[0] < 2 || counts[0] > most_suite_settings)
    throw InputError(fmt::format("--over gives {} settings; the suite takes 2 to {}.", counts[0],
                                 most_suite_settings));
}

void NodeSweep::run(SuiteNode& own, Seconds settling, std::optional<int> confirmation_pairs,
                    DefaultSearch& search, const std::function<void()>& checkpoint) const {
  ControlSession session{rules_.host, controls_};
  cli::warn(session.notices());
  const auto load = [&](const Setting& setting, double done) {
    checkpoint();
    session.apply(setting);
    std::vector<JointLoad> loads;
    for (const cli::Benchmark& benchmark : suite_benchmarks()) {
      rules_.progress(fmt::format("{} at {}", benchmark.name, describe(setting)), done);
      JointLoad& last =
          loads.emplace_back(load_together(rules_, benchmark, own, setting, settling));
      if (const auto difference = session.mismatch(setting))
        last.failure = fmt::format("on {}, {}.", own.name, *difference);
      if (!last.failure.empty()) break;
    }
    return from_all(ranks_, loads);
  };
  SearchPlan plan = plan_;
  plan.confirmation_pairs = confirmation_pairs;
  search_default(plan, load, search);
  session.close();
}

}  // namespace perwatt
