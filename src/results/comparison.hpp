#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/statistics.hpp"
#include "results/stored.hpp"

namespace perwatt {

/// One figure in two results.
struct Change {
  /// Geometric means.
  double before = 0;
  double after = 0;
  /// After to before; none unless each has two runs or more.
  std::optional<Interval> ratio;

  [[nodiscard]] bool is_detectable() const { return ratio && (ratio->high < 1 || ratio->low > 1); }
};

/// Of the whole run, if `region` is empty. A region that reports work is compared per unit of it.
struct Difference {
  std::string region;
  bool is_per_work = false;
  Change time_s;
  std::optional<Change> energy_j;
};

/// The result of `compare`.
struct Comparison {
  StoredRuns before;
  StoredRuns after;
  std::vector<Difference> differences;
  /// Of the program's own rate and of the work for the energy, if both results have them.
  std::optional<Change> metric;
  std::optional<Change> yield;
  std::string yield_unit;
  std::string verdict;
  std::vector<std::string> warnings;
};

[[nodiscard]] Comparison compare(StoredRuns before, StoredRuns after);

}  // namespace perwatt
