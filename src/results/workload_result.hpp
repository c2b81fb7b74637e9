#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/measurement.hpp"

namespace perwatt {

/// A built-in workload on one back end. A wrong answer has no rates.
struct WorkloadResult {
  std::string backend;
  /// Of the repeat that took the median time.
  Measurement measurement;
  std::vector<Seconds> times;
  std::vector<std::optional<Joules>> energies;
  bool verified = false;
  /// The largest of all repeats, in the workload's own measure.
  double error = 0;
  std::optional<double> gflops;
  std::optional<double> gflops_per_w;
  /// How many solves or evaluations a measurement spans. `times` and `energies` are of one.
  double batch = 1;
  /// False while more repeats are to come.
  bool is_finished = true;

  [[nodiscard]] Seconds time() const { return measurement.time * (1 / batch); }
  [[nodiscard]] std::optional<Joules> energy() const {
    return measurement.energy ? std::optional{*measurement.energy * (1 / batch)} : std::nullopt;
  }
};

}  // namespace perwatt
