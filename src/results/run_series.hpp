#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "results/measurement.hpp"
#include "results/setting.hpp"

namespace perwatt {

/// One or more runs of a command at one setting.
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
  /// The means of the runs, with the trace, gauges and nodes of the last run.
  Measurement mean;
  std::size_t runs = 0;
  std::optional<Interval> time_s;
  std::optional<Interval> energy_j;
  /// The mean metric, if the runs have one.
  std::optional<Metric> metric;
  std::optional<Interval> metric_interval;
};

/// Averages the runs that succeeded undisturbed or, if none did, those that there are. There must
/// be one.
[[nodiscard]] SeriesSummary summarize(const std::vector<Run>& runs);

/// The result of `measure`.
struct MeasureResult {
  RunSeries series;
  SeriesSummary summary;

  void fields(auto& field) {
    const Run last = series.runs.empty() ? Run{} : series.runs.back();
    field("argv", series.command);
    field("setting", series.setting);
    field.derived("phases", series.phases);
    field.derived("finished", series.is_finished && last.is_finished);
    field.derived("exit_status",
                  last.is_finished ? std::optional{last.exit_status.code} : std::nullopt);
    field("runs", series.runs);
    field("signal", last.exit_status.signal, [&](std::optional<int> signal) {
      if (!series.runs.empty()) series.runs.back().exit_status.signal = signal;
    });
    field.derived("runs_in_means", summary.runs);
    field.derived("time_interval_s", summary.time_s);
    field.derived("energy_interval_j", summary.energy_j);
    summary.mean.fields(field);
    metric_fields(field, summary.metric, summary.mean.time, summary.mean.energy);
    field.derived("metric_interval", summary.metric_interval);
  }
};

[[nodiscard]] inline MeasureResult measure_result(const RunSeries& series) {
  return {series, summarize(series.runs)};
}

}  // namespace perwatt
