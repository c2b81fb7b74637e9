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
};

struct LinpackResult {
  WorkloadResult workload;
  long n = 0;
  long block_size = 0;
  int threads = 0;
  std::string simd_target;
  /// Empty for perwatt's own update kernel.
  std::string blas;
  double peak_gflops = 0;
};

}  // namespace perwatt
