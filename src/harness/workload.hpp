#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "harness/cluster.hpp"
#include "results/json.hpp"

namespace perwatt {

/// A built-in workload on one back end. A wrong answer has no rates.
struct WorkloadResult {
  /// The measurement of the run that took the median time.
  Measurement measurement;
  std::vector<Seconds> times;
  std::vector<std::optional<Joules>> energies;
  bool verified = true;
  /// The largest error of all runs, in the workload's own measure.
  double error = 0;
  /// How many solves, products or evaluations a run holds. `times` and `energies` are of one.
  double batch = 1;
  /// It is false while more runs are to come.
  bool is_finished = false;

  [[nodiscard]] Seconds time() const { return measurement.time * (1 / batch); }
  [[nodiscard]] std::optional<Joules> energy() const {
    return measurement.energy ? std::optional{*measurement.energy * (1 / batch)} : std::nullopt;
  }
  // The rates of an `amount` that one solve, product or evaluation does.
  [[nodiscard]] std::optional<double> per_second(double amount) const {
    return verified ? std::optional{amount / time().value} : std::nullopt;
  }
  [[nodiscard]] std::optional<double> per_joule(double amount) const {
    return verified && energy() ? std::optional{amount / energy()->value} : std::nullopt;
  }
};

/// What a benchmark declares about one case. Only `execute` is timed and metered.
struct Workload {
  std::string backend;
  /// The size in a few words, such as "N = 1000".
  std::string problem;
  /// The flops that one solve, product or evaluation really does.
  double flops = 0;
  /// The bytes that it would move if it read its inputs once and wrote its results once.
  double bytes = 0;
  long runs = 1;
  std::function<void()> prepare;
  /// Returns how many solves, products or evaluations it did. One may be too short for a meter.
  std::function<double()> execute;
  /// The error of the last execution, which must be the same on every rank. The answer is right
  /// if the error is below `error_limit`.
  std::function<double()> error;
  double error_limit = 0;
  /// What the user should suspect if the answer is wrong.
  std::string suspects = "the hardware, or its voltage";
  /// The keys of its own in its entry of "results". Only the first rank calls it.
  std::function<Json(const WorkloadResult&)> fields;
};

/// Times, meters and verifies each run, and stops at the first wrong answer. The first rank gives
/// the result so far to `checkpoint` now and then, so that a kill does not lose the finished runs.
[[nodiscard]] WorkloadResult run_workload(
    const Workload& workload, const Cluster& cluster,
    const std::function<void(const WorkloadResult&)>& checkpoint);

/// The workload's entry in "results": its own keys, and then those that every workload has.
[[nodiscard]] Json result_entry(const Workload& workload, const WorkloadResult& result);

}  // namespace perwatt
