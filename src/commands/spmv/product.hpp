#pragma once

#include <memory>
#include <string>

#include "harness/benchmark.hpp"
#include "workloads/spmv/analysis.hpp"
#include "workloads/spmv/matrix_source.hpp"

namespace perwatt::cli {

/// How the products of one command are run.
struct ProductSettings {
  OpenBackend backend;
  std::shared_ptr<spmv::Target> target;
  spmv::Options options;
  bool is_single = false;
  bool compares_layouts = false;
  bool keeps_product = false;
  long runs = 0;
  /// The products in each run, or 0 for the default.
  long repeats = 0;
  /// The measured bandwidth of all ranks' memory.
  double memory_bytes_per_s = 0;
};

/// Analyses, times and checks y = Ax, where `x` is the whole vector. Every rank calls it. Returns
/// the whole of y if the settings keep it and it is right.
[[nodiscard]] std::optional<spmv::DenseVector> run_products(const ProductSettings& settings,
                                                            const std::string& name,
                                                            spmv::MatrixShare matrix,
                                                            const spmv::DenseVector& x,
                                                            Harness& harness);

}  // namespace perwatt::cli
