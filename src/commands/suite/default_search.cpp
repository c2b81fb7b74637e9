#include "commands/suite/default_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tune/tuner.hpp"

namespace perwatt {
namespace {

/// The nodes' power over all their devices' flops. Each device's run meters its whole node, and the
/// fastest one's phases set the pattern.
double joules_per_gigaflop(const SettingStep& step, std::size_t workload,
                           const DefaultSearch& search) {
  double watts = search.base_power.value_or(Watts{}).value * static_cast<double>(step.loads.size()),
         gflops = 0;
  for (const std::vector<JointLoad>& node : step.loads) {
    watts += std::ranges::max(node[workload].scores, {}, &SuiteScore::gflops).power()->value;
    for (const SuiteScore& score : node[workload].scores) gflops += *score.gflops;
  }
  return watts / gflops;
}

/// The seconds per Gflop of each workload on each device.
std::vector<double> part_times(const SettingStep& step) {
  std::vector<double> times;
  for (const std::vector<JointLoad>& node : step.loads) {
    for (const JointLoad& workload : node) {
      for (const SuiteScore& score : workload.scores) times.push_back(1 / *score.gflops);
    }
  }
  return times;
}

/// Rates a step against the `baseline`, and gives it as a trial whose time and energy are multiples
/// of the baseline's.
Trial rate_step(SettingStep& step, const SettingStep& baseline, const DefaultSearch& search) {
  for (const std::vector<JointLoad>& node : step.loads) {
    for (const JointLoad& workload : node) {
      if (step.failure.empty()) step.failure = workload.failure;
    }
  }
  if (!step.failure.empty())
    return {.setting = step.setting, .failure = step.failure.substr(0, step.failure.rfind('.'))};
  std::vector<double> logs;
  for (std::size_t workload = 0; workload < step.loads[0].size(); ++workload)
    logs.push_back(std::log(joules_per_gigaflop(step, workload, search) /
                            joules_per_gigaflop(baseline, workload, search)));
  step.energy_ratio = std::exp(mean(logs));
  std::vector<double> ratios = part_times(step);
  std::ranges::transform(ratios, part_times(baseline), ratios.begin(), std::divides{});
  const double worst = std::ranges::max(ratios);
  step.worst_slowdown = worst - 1;
  // No workload is slowed at the baseline, so there the worst would show only the noise.
  return {.setting = step.setting,
          .time = {step.setting == baseline.setting ? mean(ratios) : worst},
          .energy = Joules{*step.energy_ratio},
          .part_times = ratios};
}

void adopt_verdict(const Tuning& tuning, DefaultSearch& search) {
  search.outcome = tuning.outcome;
  if (tuning.outcome == Outcome::unfinished) {
    search.verdict =
        "No default can be recommended, since at the present settings " + search.steps[0].failure;
    return;
  }
  search.recommended = std::ranges::find(search.steps, tuning.best.setting, &SettingStep::setting) -
                       search.steps.begin();
  search.verdict = tuning.verdict;
  const auto& fresh = tuning.confirmation.to_baseline;
  if (!fresh) return;
  search.confirmed_energy_ratio = fresh->objective;
  search.confirmed_slowdown = fresh->time.estimate - 1;
  if (tuning.outcome != Outcome::confirmed_gain) return;
  search.verdict = fmt::format(
      "Make {} the default. In fresh runs it saves {:.1f}% of the energy, and slows no workload by "
      "more than {:.1f}%.",
      describe(tuning.best.setting), 100 * (1 - fresh->objective.estimate),
      100 * std::max(*search.confirmed_slowdown, 0.0));
}

}  // namespace

void search_default(const SearchPlan& plan, const LoadNodes& load, DefaultSearch& search) {
  TuningPlan tuning_plan = plan_tuning({.goal = {objective_named("energy"), search.max_slowdown},
                                        .is_exhaustive = true,
                                        .confirmation_pairs = plan.confirmation_pairs},
                                       plan.settings, true);
  tuning_plan.descends = plan.descends;
  Tuning tuning;
  const auto try_plan = [&](const Plan& wanted, double /*expected_ratio*/) {
    const auto planned = static_cast<double>(most_runs(tuning_plan));
    SettingStep step{wanted.setting, load(wanted.setting, std::min(tuning.runs / planned, 1.0))};
    Trial trial = rate_step(step, search.steps.empty() ? step : search.steps[0], search);
    const auto own = std::ranges::find(search.steps, step.setting, &SettingStep::setting);
    if (own == search.steps.end()) {
      search.steps.push_back(std::move(step));
    } else if (trial.failure && own != search.steps.begin()) {
      *own = std::move(step);
    }
    return trial;
  };
  tune(tuning_plan, {try_plan, [] {}}, tuning);
  adopt_verdict(tuning, search);
}

}  // namespace perwatt
