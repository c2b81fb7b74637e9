#include "tune/tuner.hpp"

#include <utility>

#include "tune/confirmation.hpp"
#include "tune/search.hpp"
#include "tune/verdict.hpp"

namespace perwatt {
namespace {

void adopt_unconfirmed(const Optimizer& optimizer, Tuning& tuning) {
  const std::optional<Trial> single = optimizer.recommendation({});
  tuning.best = single.value_or(tuning.trials[0]);
  if (auto by_region = optimizer.recommendation_by_region({}))
    tuning.single = std::exchange(tuning.best, std::move(*by_region));
  tuning.winner = tuning.best;
  tuning.outcome = single || tuning.single ? Outcome::unconfirmed_gain : Outcome::no_gain;
}

}  // namespace

void tune(const TuningPlan& plan, const TuningHooks& hooks, Tuning& tuning) {
  tuning.objective = plan.goal.objective.name;
  tuning.max_slowdown = plan.goal.max_slowdown;
  tuning.settings = plan.space.size();
  tuning.confirmation = {};
  Optimizer optimizer{plan, tuning};
  if (!search(plan, hooks, optimizer, tuning)) return;
  for (const std::string& note : optimizer.notes()) add_once(tuning.warnings, note);
  if (!plan.has_fresh_runs()) {
    adopt_unconfirmed(optimizer, tuning);
  } else if (!confirm(plan, hooks, optimizer, tuning)) {
    return;
  }
  if (tuning.outcome == Outcome::no_gain && tuning.has_no_evidence())
    tuning.outcome = Outcome::inconclusive;
  const auto extreme = [&](const char* objective) {
    const Trial trial = optimizer.best_without_limit(objective_named(objective));
    const bool is_best = trial.setting == tuning.best.setting && tuning.best.phases.empty();
    return is_best ? tuning.best : trial;
  };
  tuning.fastest = extreme("time");
  if (tuning.trials[0].energy) tuning.least_energy = extreme("energy");
  tuning.verdict = verdict_of(tuning, plan.goal.objective);
  tuning.caveats = caveats_of(tuning);
}

}  // namespace perwatt
