#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "measure/parameters.hpp"
#include "results/tuning.hpp"
#include "tune/objective.hpp"

namespace perwatt {

struct TuningPlan {
  /// The baseline first.
  std::vector<Setting> settings;
  Objective objective;
  std::optional<double> max_slowdown;
  /// 0, or at least 2.
  int confirmation_pairs = 0;
};

/// How a tuning reaches the machine and the user.
struct TuningHooks {
  /// Gives none to stop the tuning, which then stays unfinished.
  std::function<std::optional<Trial>(const Setting&)> try_setting;
  /// Called after each trial has been recorded.
  std::function<void()> checkpoint;
};

/// The baseline, then every combination of the values. Throws InputError if they are too many.
[[nodiscard]] std::vector<Setting> settings_to_try(const Setting& baseline,
                                                   const std::vector<Parameter>& parameters);

/// Tries each setting once, then tests the winner against the baseline in fresh runs: the best of
/// several noisy runs looks better than it is. Stops unfinished if the baseline fails.
void tune(const TuningPlan& plan, const TuningHooks& hooks, Tuning& tuning);

/// The cheapest trial that did not fail, within the slowdown limit. The baseline wins a tie.
[[nodiscard]] std::size_t cheapest_trial(const std::vector<Trial>& trials,
                                         const Objective& objective,
                                         std::optional<double> max_slowdown);

}  // namespace perwatt
