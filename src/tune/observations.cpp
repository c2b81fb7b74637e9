#include "tune/observations.hpp"

#include <algorithm>
#include <cmath>

#include "tune/paired_fit.hpp"

namespace perwatt {
namespace {

constexpr std::size_t max_modelled_fresh_runs = 60;

void keep_most_promising(std::vector<Observation>& runs, const Goal& goal) {
  if (runs.size() <= most_modelled_runs) return;
  const double longest = runs[0].time * (1 + goal.max_slowdown.value_or(HUGE_VAL));
  std::ranges::stable_sort(runs.begin() + 1, runs.end(), {}, [&](const Observation& run) {
    return std::tuple{run.has_failed, std::max(run.time, longest),
                      goal.objective.cost(run.time, run.energy.value_or(0))};
  });
  runs.resize(most_modelled_runs);
}

/// Only a setting with three runs or more can show which of them is the odd one.
void drop_outliers(std::vector<Observation>& runs) {
  std::vector<ArmRun> times;
  for (const Observation& run : runs) {
    if (!run.has_failed && std::ranges::count(runs, run.setting, &Observation::setting) >= 3)
      times.push_back({run.setting, run.order, run.time});
  }
  if (times.size() < 3) return;
  const PairedFit fit{times};
  std::erase_if(runs, [&](const Observation& run) { return fit.is_outlier(run.order); });
  std::iter_swap(runs.begin(), std::ranges::find(runs, 0U, &Observation::setting));
}

}  // namespace

std::vector<Observation> observations_of(const Space& space, const std::vector<Trial>& trials) {
  std::vector<Observation> observations;
  observations.reserve(trials.size());
  for (const Trial& trial : trials) {
    observations.push_back(
        {.setting = space.index_of(trial.setting),
         .has_failed = trial.failure.has_value(),
         .time = trial.time_per_work(),
         .energy = trial.energy ? std::optional{trial.energy_per_work()} : std::nullopt,
         .voltage = trial.voltage,
         .order = static_cast<double>(trial.order)});
  }
  return observations;
}

std::vector<Observation> modelled_observations(const TuningPlan& plan,
                                               const std::vector<Trial>& trials,
                                               const std::vector<Trial>& fresh) {
  std::vector<Observation> runs = observations_of(plan.space, trials);
  keep_most_promising(runs, plan.goal);
  std::vector<Observation> later = observations_of(plan.space, fresh);
  std::ranges::sort(later, std::greater{}, &Observation::order);
  later.resize(std::min(later.size(), max_modelled_fresh_runs));
  runs.insert(runs.end(), later.rbegin(), later.rend());
  drop_outliers(runs);
  return runs;
}

}  // namespace perwatt
