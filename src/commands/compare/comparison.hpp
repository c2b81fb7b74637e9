#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "results/machine.hpp"
#include "results/measurement.hpp"

namespace perwatt {

/// The runs that succeeded in a result of `measure` or a workload, with time, energy and regions.
struct StoredRuns {
  std::string label;
  std::string command;
  Machine machine;
  std::string covers;
  std::vector<Measurement> runs;
  /// The metric of each run. It is empty if a run has none.
  std::vector<double> rates;
  std::string metric_unit;

  void fields(auto& field) {
    field("file", label);
    field("command_line", command);
    field("runs", runs.size());
    field("simulated", machine.sysroot.has_value());
  }
};

/// One figure in two results.
struct Change {
  /// These are geometric means of the runs.
  double before = 0;
  double after = 0;
  /// The ratio of after to before. There is none unless each result has two runs or more.
  std::optional<Interval> ratio;

  [[nodiscard]] bool is_detectable() const { return ratio && (ratio->high < 1 || ratio->low > 1); }

  void fields(auto& field) {
    field("a", before);
    field("b", after);
    field("ratio", after / before);
    field("ratio_interval", ratio);
    field("detectable", is_detectable());
  }
};

/// The changes in one region, or in the whole run if `region` is empty. A region that reports work
/// is compared per unit of it.
struct Difference {
  std::string region;
  bool is_per_work = false;
  Change time_s;
  std::optional<Change> energy_j;

  void fields(auto& field) {
    field("region", region);
    field("per_work", is_per_work);
    field("time_s", time_s);
    field("energy_j", energy_j);
  }
};

/// The result of `compare`.
struct Comparison {
  StoredRuns before;
  StoredRuns after;
  std::vector<Difference> differences;
  /// The changes in the program's own rate and in its work per energy, if both results have them.
  std::optional<Change> metric;
  std::optional<Change> yield;
  std::string yield_unit;
  std::string verdict;
  std::vector<std::string> warnings;

  void fields(auto& field) {
    field("a", before);
    field("b", after);
    field("verdict", verdict);
    field("warnings", warnings);
    field("metric", metric);
    field("metric_unit", after.metric_unit);
    field("metric_yield", yield);
    field("metric_yield_unit", yield_unit);
    field("differences", differences);
  }
};

[[nodiscard]] Comparison compare(StoredRuns before, StoredRuns after);

}  // namespace perwatt
