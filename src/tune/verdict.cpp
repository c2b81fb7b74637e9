#include "tune/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace perwatt {
namespace {

/// A candidate's time and energy, as shares of the baseline's.
struct Effects {
  double time;
  std::optional<double> energy;
};

std::string change(double ratio, std::string_view noun) {
  return ratio < 1 ? fmt::format("saves {:.1f}% {}", 100 * (1 - ratio), noun)
                   : fmt::format("costs {:.1f}% more {}", 100 * (ratio - 1), noun);
}

std::string words_for(const Effects& effects) {
  return (effects.energy ? change(*effects.energy, "energy") + " and " : "") +
         change(effects.time, "time");
}

Effects effects_of(const Trial& trial, const Trial& baseline) {
  return {trial.time_per_work() / baseline.time_per_work(),
          trial.energy && baseline.energy
              ? std::optional{trial.energy_per_work() / baseline.energy_per_work()}
              : std::nullopt};
}

Effects effects_of(const Ratios& ratios) {
  return {ratios.time.estimate,
          ratios.energy ? std::optional{ratios.energy->estimate} : std::nullopt};
}

std::string name_of(const Trial& trial) {
  return trial.phases.empty() ? describe(trial.setting) : "the settings by region";
}

std::string saving_interval(const Confirmation& fresh, const Objective& objective) {
  const Interval& ratio = fresh.to_baseline->objective;
  return fmt::format("{} fresh pairs of runs put the saving in {} at {:.1f}% to {:.1f}%",
                     fresh.baseline_runs.size(), objective.noun, 100 * (1 - ratio.high),
                     100 * (1 - ratio.low));
}

/// A slower run keeps the rest of the node on for longer.
std::string node_caveat(const Tuning& tuning, const Effects& effects) {
  if (!effects.energy) return "; energy was not measured";
  if (tuning.base_power || (tuning.omits.empty() && !tuning.replayed) || *effects.energy >= 1)
    return "";
  const std::string unknown =
      tuning.replayed ? "; the sweep may not cover the whole node, so the node's saving is unknown"
                      : "; the meter sees only part of the node, so the node's saving is unknown";
  if (effects.time < 1.001) return unknown + ", though no base power would cancel it";
  const Trial& baseline = tuning.trials[0];
  const double watts = (*baseline.energy / baseline.time).value * (1 - *effects.energy) /
                       (effects.time - 1) / tuning.node_count;
  return unknown + fmt::format(", and vanishes at a --base-power of {:.0f}W", watts);
}

/// The rest of the program gets the setting too, and may like it less.
std::string region_caveat(const Tuning& tuning) {
  if (!tuning.region) return "";
  const Trial& baseline = tuning.trials[0];
  const Trial& best = tuning.best;
  const double whole = best.wall_time / baseline.wall_time;
  const bool is_worse = !best.is_predicted && best.work == baseline.work &&
                        whole > 1.05 * std::max(best.time / baseline.time, 1.0);
  return fmt::format(" in region '{}'{}", *tuning.region,
                     is_worse ? ", though the whole run " + change(whole, "time") : "");
}

std::string why_no_winner(const Tuning& tuning, const Objective& objective) {
  const auto& trials = tuning.trials;
  if (trials.size() > 1 &&
      std::all_of(trials.begin() + 1, trials.end(), [](const Trial& t) { return t.failure; })) {
    return "every other setting that was tried failed";
  }
  const auto& frugal = tuning.least_energy;
  if (!tuning.max_slowdown || !objective.needs_energy() || frugal->setting == trials[0].setting) {
    return fmt::format("no setting is likely to take less {}", objective.noun);
  }
  return fmt::format("no setting within the {:g}% slowdown limit is likely to do better ({} {})",
                     100 * *tuning.max_slowdown, describe(frugal->setting),
                     words_for(effects_of(*frugal, trials[0])));
}

std::string why_no_gain(const Tuning& tuning, const Objective& objective) {
  const Confirmation& fresh = tuning.confirmation;
  if (fresh.baseline_runs.empty()) return why_no_winner(tuning, objective);
  const std::string winner = name_of(tuning.winner) + " looked best, but ";
  if (const auto& failure = fresh.baseline_runs.back().failure)
    return fmt::format("{}a fresh run of the baseline failed ({})", winner, *failure);
  if (!fresh.to_baseline) return winner + "a run to confirm it failed";
  if (fresh.to_baseline->objective.high >= 1) return winner + saving_interval(fresh, objective);
  return winner + fmt::format("in fresh runs it {}, over the {:g}% slowdown limit",
                              words_for(effects_of(*fresh.to_baseline)),
                              100 * *tuning.max_slowdown);
}

}  // namespace

std::string verdict_sentence(const Tuning& tuning, const Objective& objective) {
  const Trial& baseline = tuning.trials.front();
  const Trial& best = tuning.best;
  if (tuning.outcome == Outcome::confirmed_gain) {
    const Effects effects = effects_of(*tuning.confirmation.to_baseline);
    return fmt::format(
        "Use {}: it {} ({}){}.", name_of(best), words_for(effects) + region_caveat(tuning),
        saving_interval(tuning.confirmation, objective), node_caveat(tuning, effects));
  }
  if (tuning.outcome == Outcome::unconfirmed_gain) {
    const Effects effects = effects_of(best, baseline);
    return fmt::format(
        "The best looks to be {}: it {} ({}{}, not confirmed){}.", name_of(best),
        words_for(effects) + region_caveat(tuning), tuning.replayed ? "replayed, " : "",
        best.is_predicted ? "predicted" : "one run each", node_caveat(tuning, effects));
  }
  return fmt::format("No detectable gain{}, so keep {}: {}.",
                     tuning.replayed ? " in this replay" : "", describe(baseline.setting),
                     why_no_gain(tuning, objective));
}

}  // namespace perwatt
