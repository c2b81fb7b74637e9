#pragma once

#include <functional>
#include <string>

#include "harness/cluster.hpp"
#include "results/workload_result.hpp"

namespace perwatt {

/// A built-in workload, in stages. Only `execute` is timed and metered.
struct Workload {
  std::string backend;
  /// Of one solve, product or evaluation.
  double flops = 0;
  std::function<void()> prepare;
  /// Returns how many of those it did: a meter needs more time than a short one takes.
  std::function<double()> execute;
  /// Of the last execution, and the same on every rank. The answer is right if that is below
  /// `error_limit`.
  std::function<double()> error;
  double error_limit = 0;
  /// If set, gets the result so far now and then, so that a kill does not lose the finished
  /// repeats.
  std::function<void(const WorkloadResult&)> checkpoint;
};

/// Verifies every repeat, and stops at the first wrong answer.
[[nodiscard]] WorkloadResult run_workload(const Workload& workload, const Cluster& cluster,
                                          int repeats);

/// Gets the unfinished result of a command's present case.
template <class Result>
using Checkpoint = std::function<void(const Result&)>;

/// Runs the workload of a `result` that is complete in all else.
template <class Result>
[[nodiscard]] Result with_workload(Result result, Workload workload, const Cluster& cluster,
                                   long repeats, const Checkpoint<Result>& checkpoint) {
  workload.checkpoint = [&](const WorkloadResult& so_far) {
    result.workload = so_far;
    checkpoint(result);
  };
  result.workload = run_workload(workload, cluster, static_cast<int>(repeats));
  return result;
}

/// The finished results, and one more.
template <class Result>
[[nodiscard]] std::vector<Result> followed_by(std::vector<Result> results, const Result& last) {
  results.push_back(last);
  return results;
}

}  // namespace perwatt
