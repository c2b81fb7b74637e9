#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "core/units.hpp"
#include "results/setting.hpp"

namespace perwatt {

/// One run of a tuning. Time and energy are those of Tuning::region, if there is one.
struct Trial {
  Setting setting;
  Seconds time;
  std::optional<Joules> energy;
  /// What the region reported. Trials are compared per unit of it.
  std::optional<double> work;
  int exit_status = 0;
  /// Why it cannot be chosen.
  std::optional<std::string> failure;

  [[nodiscard]] double time_per_work() const { return time.value / work.value_or(1); }
  /// Only for a trial that has energy.
  [[nodiscard]] double energy_per_work() const { return energy->value / work.value_or(1); }
};

/// Fresh, alternating runs of the search's winner and the baseline. Ratios are winner to baseline.
struct Confirmation {
  std::vector<Trial> baseline_runs;
  std::vector<Trial> winner_runs;
  std::optional<Interval> objective_ratio;
  std::optional<Interval> time_ratio;
  std::optional<Interval> energy_ratio;
};

enum class Outcome {
  unfinished,
  /// No setting beat the baseline, or fresh runs did not bear the winner out.
  no_gain,
  /// A setting won the search, and there were no fresh runs.
  unconfirmed_gain,
  confirmed_gain,
};

/// The result of `tune`.
struct Tuning {
  std::vector<std::string> command;
  std::string objective;
  std::optional<double> max_slowdown;
  /// The region that is compared, in place of the whole run.
  std::optional<std::string> region;
  std::string covers;
  std::string omits;
  /// The first is the baseline.
  std::vector<Trial> trials;
  /// The trial that won the search, and the one to use: the baseline, unless the winner holds up.
  std::size_t winner = 0;
  std::size_t best = 0;
  Confirmation confirmation;
  Outcome outcome = Outcome::unfinished;
  std::string verdict;
  std::vector<std::string> warnings;
};

}  // namespace perwatt
