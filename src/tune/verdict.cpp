#include "tune/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tune/tuner.hpp"

namespace perwatt {
namespace {

std::string change(double ratio, std::string_view noun) {
  return ratio < 1 ? fmt::format("saves {:.1f}% {}", 100 * (1 - ratio), noun)
                   : fmt::format("costs {:.1f}% more {}", 100 * (ratio - 1), noun);
}

std::string effects(double time_ratio, std::optional<double> energy_ratio) {
  return (energy_ratio ? change(*energy_ratio, "energy") + " and " : "") +
         change(time_ratio, "time");
}

std::string single_run_effects(const Trial& trial, const Trial& baseline) {
  std::optional<double> energy;
  if (trial.energy && baseline.energy)
    energy = trial.energy_per_work() / baseline.energy_per_work();
  return effects(trial.time_per_work() / baseline.time_per_work(), energy);
}

std::string confirmed_effects(const Confirmation& fresh) {
  std::optional<double> energy;
  if (fresh.energy_ratio) energy = fresh.energy_ratio->estimate;
  return effects(fresh.time_ratio->estimate, energy);
}

std::string saving_interval(const Confirmation& fresh, const Objective& objective) {
  return fmt::format("{} fresh pairs of runs put the saving in {} at {:.1f}% to {:.1f}%",
                     fresh.winner_runs.size(), objective.noun,
                     100 * (1 - fresh.objective_ratio->high),
                     100 * (1 - fresh.objective_ratio->low));
}

std::string why_no_winner(const Tuning& tuning, const Objective& objective) {
  const auto& trials = tuning.trials;
  if (std::all_of(trials.begin() + 1, trials.end(), [](const Trial& t) { return t.failure; })) {
    return "every other setting failed";
  }
  const std::size_t unlimited = cheapest_trial(trials, objective, std::nullopt);
  if (unlimited == 0) return fmt::format("no setting took less {}", objective.noun);
  return fmt::format("no setting within the {:g}% slowdown limit did better (in one run, {} {})",
                     100 * *tuning.max_slowdown, describe(trials[unlimited].setting),
                     single_run_effects(trials[unlimited], trials[0]));
}

std::string why_no_gain(const Tuning& tuning, const Objective& objective) {
  if (tuning.winner == 0) return why_no_winner(tuning, objective);
  const Confirmation& fresh = tuning.confirmation;
  const std::string winner = describe(tuning.trials[tuning.winner].setting) + " looked best, but ";
  if (!fresh.objective_ratio) return winner + "a run to confirm it failed";
  if (fresh.objective_ratio->high >= 1) return winner + saving_interval(fresh, objective);
  return winner + fmt::format("in fresh runs it {}, over the {:g}% slowdown limit",
                              confirmed_effects(fresh), 100 * *tuning.max_slowdown);
}

}  // namespace

std::string verdict_sentence(const Tuning& tuning, const Objective& objective) {
  const Trial& baseline = tuning.trials.front();
  const Trial& best = tuning.trials[tuning.best];
  const char* unmetered = best.energy ? "" : "; energy was not measured";
  if (tuning.outcome == Outcome::confirmed_gain) {
    return fmt::format("Use {}: it {} ({}{}).", describe(best.setting),
                       confirmed_effects(tuning.confirmation),
                       saving_interval(tuning.confirmation, objective), unmetered);
  }
  if (tuning.outcome == Outcome::unconfirmed_gain) {
    return fmt::format("{} looks best: it {} (one run each, not confirmed{}).",
                       describe(best.setting), single_run_effects(best, baseline), unmetered);
  }
  return fmt::format("No detectable gain, so keep {}: {}.", describe(baseline.setting),
                     why_no_gain(tuning, objective));
}

}  // namespace perwatt
