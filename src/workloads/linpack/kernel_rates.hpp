#pragma once

#include "workloads/linpack/solver.hpp"

namespace perwatt::linpack {

/// The rates of one rank with all its threads.
struct KernelRates {
  /// These are in flops a second. `streamed_product` is for block columns in the host's memory.
  double product = 0;
  double streamed_product = 0;
  double solve = 0;
  /// A panel's time is linear in its rows.
  Seconds panel_fixed;
  Seconds panel_per_row;
  /// The bytes of the matrix that the substitution reads in a second.
  double substitution = 0;
};

/// Times the tasks of two steps, on a loaded solver of one rank with three or more block columns.
[[nodiscard]] KernelRates time_kernels(Solver& solver);

/// Measures the rates for the block size of `grid`, on a small matrix of its own.
[[nodiscard]] KernelRates measure_rates(Grid grid, const Resources& resources);

}  // namespace perwatt::linpack
