#include "tune/tuner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "perwatt/errors.hpp"
#include "tune/verdict.hpp"

namespace perwatt {
namespace {

constexpr std::size_t most_settings = 1000;

bool record(const Setting& setting, const TuningHooks& hooks, std::vector<Trial>& trials) {
  auto trial = hooks.try_setting(setting);
  if (!trial) return false;
  trials.push_back(std::move(*trial));
  hooks.checkpoint();
  return true;
}

template <class Figure>
Interval winner_to_baseline(const Confirmation& fresh, Figure figure) {
  const auto figures = [&](const std::vector<Trial>& trials) {
    std::vector<double> values(trials.size());
    std::ranges::transform(trials, values.begin(), figure);
    return values;
  };
  return ratio_interval(figures(fresh.winner_runs), figures(fresh.baseline_runs));
}

/// False if it was stopped. A failed run ends it without ratios.
bool confirm(const TuningPlan& plan, const TuningHooks& hooks, Tuning& tuning) {
  Confirmation& fresh = tuning.confirmation;
  bool has_energy = true;
  for (int run = 0; run < 2 * plan.confirmation_pairs; ++run) {
    const bool is_winner = (run + 1) / 2 % 2 == 1;  // ABBA, so that a drift favours neither.
    auto& runs = is_winner ? fresh.winner_runs : fresh.baseline_runs;
    if (!record(plan.settings[is_winner ? tuning.winner : 0], hooks, runs)) return false;
    if (runs.back().failure) return true;
    has_energy = has_energy && runs.back().energy;
  }
  fresh.objective_ratio =
      winner_to_baseline(fresh, [&](const Trial& trial) { return plan.objective.cost(trial); });
  fresh.time_ratio = winner_to_baseline(fresh, &Trial::time_per_work);
  if (has_energy) fresh.energy_ratio = winner_to_baseline(fresh, &Trial::energy_per_work);
  return true;
}

Outcome judge(const TuningPlan& plan, const Tuning& tuning) {
  if (tuning.winner == 0) return Outcome::no_gain;
  if (plan.confirmation_pairs == 0) return Outcome::unconfirmed_gain;
  const Confirmation& fresh = tuning.confirmation;
  const bool holds_up =
      fresh.objective_ratio && fresh.objective_ratio->high < 1 &&
      (!plan.max_slowdown || fresh.time_ratio->estimate <= 1 + *plan.max_slowdown);
  return holds_up ? Outcome::confirmed_gain : Outcome::no_gain;
}

}  // namespace

std::vector<Setting> settings_to_try(const Setting& baseline,
                                     const std::vector<Parameter>& parameters) {
  std::vector<Setting> settings{{}};
  for (const Parameter& parameter : parameters) {
    if (settings.size() * parameter.values.size() > most_settings) {
      throw InputError(
          fmt::format("These values make over {} combinations, and each is a run. "
                      "Give fewer.",
                      most_settings));
    }
    std::vector<Setting> longer;
    for (const Setting& start : settings) {
      for (const Choice& value : parameter.values) longer.emplace_back(start).push_back(value);
    }
    settings = std::move(longer);
  }
  std::erase(settings, baseline);
  settings.insert(settings.begin(), baseline);
  return settings;
}

std::size_t cheapest_trial(const std::vector<Trial>& trials, const Objective& objective,
                           std::optional<double> max_slowdown) {
  std::size_t cheapest = 0;
  for (std::size_t i = 1; i < trials.size(); ++i) {
    const double slowdown = trials[i].time_per_work() / trials[0].time_per_work() - 1;
    if (trials[i].failure || (max_slowdown && slowdown > *max_slowdown)) continue;
    if (objective.cost(trials[i]) < objective.cost(trials[cheapest])) cheapest = i;
  }
  return cheapest;
}

void tune(const TuningPlan& plan, const TuningHooks& hooks, Tuning& tuning) {
  tuning.objective = plan.objective.name;
  tuning.max_slowdown = plan.max_slowdown;
  for (const Setting& setting : plan.settings) {
    if (!record(setting, hooks, tuning.trials) || tuning.trials[0].failure) return;
  }
  tuning.winner = cheapest_trial(tuning.trials, plan.objective, plan.max_slowdown);
  if (tuning.winner != 0 && plan.confirmation_pairs > 0 && !confirm(plan, hooks, tuning)) return;
  tuning.outcome = judge(plan, tuning);
  tuning.best = tuning.outcome == Outcome::no_gain ? 0 : tuning.winner;
  tuning.verdict = verdict_sentence(tuning, plan.objective);
}

}  // namespace perwatt
