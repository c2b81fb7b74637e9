#pragma once

#include <functional>
#include <optional>

#include "results/tuning.hpp"
#include "tune/search.hpp"

namespace perwatt {

struct TuningPlan {
  Space space;
  Goal goal;
  /// Runs for the search, with the baseline.
  std::size_t budget = 0;
  /// Try every setting in turn, and ask no model.
  bool is_exhaustive = false;
  /// 0, or at least 2.
  int confirmation_pairs = 0;
  bool is_per_region = false;
  /// A run shows the truth exactly, as in a replay.
  bool is_exact = false;
  /// The trials to resume from were run on other nodes.
  bool needs_new_baseline = false;
  std::uint64_t seed = 1;
};

/// What the user may choose about a search. What is absent gets its default.
struct SearchOptions {
  Goal goal;
  std::optional<std::size_t> budget;
  bool is_exhaustive = false;
  std::optional<int> confirmation_pairs;
  bool is_per_region = false;
  bool is_exact = false;
  std::uint64_t seed = 1;
};

/// `settings` has the baseline first. If the user listed them and they fit in the budget, all are
/// tried. Throws InputError if they are too few or too many.
[[nodiscard]] TuningPlan plan_tuning(const SearchOptions& options, std::vector<Setting> settings,
                                     bool has_listed_values);

/// With the baseline and the fresh runs. A tuning may stop sooner.
[[nodiscard]] std::size_t most_runs(const TuningPlan& plan);

/// How a tuning reaches the machine and the user.
struct TuningHooks {
  /// Gives none to stop the tuning, which then stays unfinished. `expected_ratio` is how many
  /// times as long as the baseline the run may well take.
  std::function<std::optional<Trial>(const Plan& plan, double expected_ratio)> try_plan;
  /// Called after each trial has been recorded.
  std::function<void()> checkpoint;
};

/// The model's time grows with the cube of this.
constexpr std::size_t most_modelled_runs = 200;

/// 5 for one knob and 3 more for each other; for regions, whose optima lie apart, 8 and 6 more.
[[nodiscard]] std::size_t default_budget(std::size_t knobs, bool is_per_region);

/// Searches, going on from the trials that `tuning` has, and then tests the winner against the
/// baseline in fresh runs: the best of several noisy runs looks better than it is. Stops
/// unfinished if the baseline fails.
void tune(const TuningPlan& plan, const TuningHooks& hooks, Tuning& tuning);

/// For the model: per unit of work.
[[nodiscard]] std::vector<Observation> observations_of(const Space& space,
                                                       const std::vector<Trial>& trials);

}  // namespace perwatt
