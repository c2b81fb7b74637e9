#pragma once

#include <functional>
#include <string>

#include "results/workload_result.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {

/// A built-in workload, in stages. Only `execute` is timed and metered.
struct Workload {
  std::string backend;
  double flops = 0;
  std::function<void()> prepare;
  std::function<void()> execute;
  /// Of the last execution. The answer is right if that is below `error_limit`.
  std::function<double()> error;
  double error_limit = 0;
};

/// Verifies every repeat, and stops at the first wrong answer.
[[nodiscard]] WorkloadResult run_workload(const Workload& workload, const SensorSet& sensors,
                                          int repeats);

}  // namespace perwatt
