#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "results/measurement.hpp"
#include "results/setting.hpp"

namespace perwatt {

/// The result of `measure`: one or more runs of a command at one setting.
struct RunSeries {
  std::vector<std::string> command;
  Setting setting;
  std::vector<Run> runs;
  /// False while more runs are to come.
  bool is_finished = true;
  /// The regions that had settings of their own.
  std::vector<Phase> phases;
};

struct SeriesSummary {
  /// Means, with the trace, gauges and nodes of the last run.
  Measurement mean;
  std::size_t runs = 0;
  std::optional<Interval> time_s;
  std::optional<Interval> energy_j;
  /// The mean, if the runs have one.
  std::optional<Metric> metric;
  std::optional<Interval> metric_interval;
  /// At the mean power.
  std::optional<Yield> yield;
};

/// Averages the runs that succeeded undisturbed or, if none did, those that there are. There must
/// be one.
[[nodiscard]] SeriesSummary summarize(const std::vector<Run>& runs);

}  // namespace perwatt
