#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "results/measurement.hpp"
#include "results/setting.hpp"

namespace perwatt {

/// Mean clocks in MHz, by the name of the knob that sets each.
using AchievedClocks = std::map<std::string, double>;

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
  std::vector<Phase> phases;
  std::optional<double> voltage;
  std::vector<RegionResult> regions;
  /// Of the whole run, with its launch.
  Seconds wall_time;
  Seconds switch_time;
  /// It was not run: the figures are the model's.
  bool is_predicted = false;
  /// Its place among all runs of the tuning, from 1.
  int order = 0;
  AchievedClocks clocks;
  /// It failed because a clock that it set did not move.
  bool missed_its_clock = false;
  /// Where several programs must each keep the slowdown limit, the time of each per unit of work.
  std::vector<double> part_times;
  /// Set if `work` is the program's own rate, in this unit, times `time`. It is empty if the unit
  /// is not known.
  std::optional<std::string> metric_unit;

  [[nodiscard]] double time_per_work() const { return time.value / work.value_or(1); }
  [[nodiscard]] std::optional<Metric> metric() const {
    return metric_unit ? std::optional{Metric{1 / time_per_work(), *metric_unit}} : std::nullopt;
  }
  /// Only for a trial that has energy.
  [[nodiscard]] double energy_per_work() const { return energy->value / work.value_or(1); }
};

/// What the model expects of a setting, per unit of work: medians, with 95% intervals.
struct Prediction {
  Setting setting;
  Interval time_s;
  std::optional<Interval> energy_j;
  std::optional<Interval> power_w;
};

/// How fresh runs of one candidate compare with those of another.
struct Ratios {
  Interval objective;
  Interval time;
  std::optional<Interval> energy;
};

/// Fresh, alternating runs of the search's winner and the baseline; and of the best single
/// setting, if the winner has phases.
struct Confirmation {
  std::vector<Trial> baseline_runs;
  std::vector<Trial> winner_runs;
  std::vector<Trial> single_runs;
  /// Those of candidates that gave way, with the baseline's that went with them.
  std::vector<Trial> other_runs;
  /// Of the candidate that is judged. None if one of its runs failed.
  std::optional<Ratios> to_baseline;
  std::optional<Ratios> phases_to_single;
  int pairs = 0;
  /// Its slowdown in its own runs. Where they are over the limit by no more than their noise, and
  /// all runs together put it within, it is the figure from all runs.
  double slowdown = 0;
  /// That candidate is expected to break the slowdown limit.
  bool is_too_slow = false;
  /// Of the objective, as shares: the standard deviation of a run, and the steady change from one
  /// run to the next.
  double noise = 0;
  double drift = 0;
  /// Set if more runs could give an answer.
  std::optional<int> pairs_to_settle;
  std::optional<std::string> baseline_failure;
};

enum class Outcome {
  unfinished,
  /// No setting beat the baseline, or fresh runs did not bear the winner out.
  no_gain,
  /// A setting won the search, and there were no fresh runs.
  unconfirmed_gain,
  confirmed_gain,
  /// The runs neither show a gain nor rule one out.
  inconclusive,
};

/// The result of `tune`.
struct Tuning {
  std::vector<std::string> command;
  /// The sweep that stands in for runs, in a replay.
  std::optional<std::string> replayed;
  /// All that a later job must have alike to resume, as text.
  std::string task;
  /// The nodes that it ran on.
  std::string nodes;
  /// Set if some trial came from other nodes, or an earlier job, that were simulated.
  std::optional<std::string> sysroot;
  std::string objective;
  std::optional<double> max_slowdown;
  /// For each node. It is part of every energy here.
  std::optional<Watts> base_power;
  int node_count = 1;
  /// The region that is compared, in place of the whole run.
  std::optional<std::string> region;
  std::string covers;
  std::string omits;
  std::size_t settings = 0;
  /// The first is the baseline.
  std::vector<Trial> trials;
  /// How many runs there have been, with the fresh ones.
  int runs = 0;
  std::vector<Prediction> predictions;
  Trial fastest;
  std::optional<Trial> least_energy;
  /// What won the search, and what to use: the baseline, unless the winner holds up.
  Trial winner;
  Trial best;
  /// The best single setting, in a tuning by region.
  std::optional<Trial> single;
  Confirmation confirmation;
  Outcome outcome = Outcome::unfinished;
  std::string verdict;
  /// What the verdict leaves out.
  std::vector<std::string> caveats;
  std::string job_line;
  std::optional<Profile> profile;
  std::vector<std::string> warnings;

  /// No gain was found, but that says nothing of the settings: all failed, or a clock did not move.
  [[nodiscard]] bool has_no_evidence() const {
    const auto has_failed = [](const Trial& trial) { return trial.failure.has_value(); };
    return outcome != Outcome::confirmed_gain && outcome != Outcome::unconfirmed_gain &&
           (std::ranges::any_of(trials, &Trial::missed_its_clock) ||
            (trials.size() > 1 && std::all_of(trials.begin() + 1, trials.end(), has_failed)));
  }
};

}  // namespace perwatt
