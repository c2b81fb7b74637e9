#pragma once

#include <optional>

#include "harness/harness.hpp"
#include "results/spmv_result.hpp"
#include "workloads/spmv/analysis.hpp"
#include "workloads/spmv/matrix_source.hpp"

namespace perwatt::cli {

struct SpmvTrial {
  const Cluster& cluster;
  std::shared_ptr<spmv::Target> target;
  /// With what all results have in common.
  SpmvResult blank;
  spmv::Options options;
  bool compares_layouts = false;
  int runs = 0;
  /// 0 for the default.
  long repeats = 0;
  bool keeps_product = false;
  Checkpoint<SpmvResult> checkpoint;
};

struct SpmvOutcome {
  /// The chosen one first.
  std::vector<SpmvResult> layouts;
  /// The whole of y, from the chosen layout.
  spmv::DenseVector product;
};

/// Analyses, times and checks y = Ax, where `x` is the whole vector. Every rank calls it.
[[nodiscard]] SpmvOutcome run_trial(const SpmvTrial& trial, const std::string& name,
                                    spmv::MatrixShare matrix, const spmv::DenseVector& x);

}  // namespace perwatt::cli
