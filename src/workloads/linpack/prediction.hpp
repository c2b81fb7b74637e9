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

/// Returns what all ranks send in one factorisation. The messages are exact. So are the bytes, but
/// for the displaced rows, of which it takes the expected number.
[[nodiscard]] Traffic expected_traffic(Grid grid);

struct Network {
  Seconds latency;
  /// The bandwidth of one rank, in each direction at once.
  double bytes_per_s = 0;
};

/// A solve's time, by what bounds it.
struct TimeBudget {
  /// The time of the trailing updates at their kernel's rate.
  Seconds products;
  /// The time of the triangular solves and of this rank's share of the panels.
  Seconds other_arithmetic;
  /// The time that steps take beyond their arithmetic because they wait for the next panel.
  Seconds panel_chain;
  /// The time that steps take beyond their arithmetic because they wait for messages.
  Seconds network;
  Seconds substitution;

  [[nodiscard]] Seconds total() const {
    return products + other_arithmetic + panel_chain + network + substitution;
  }
};

/// Each step takes the longest of three things that overlap: a rank's arithmetic; its messages; and
/// the critical path of factoring a panel, one hop of its broadcast and updating the next block
/// column. The model assumes equal nodes, evenly spread work and a network without contention.
[[nodiscard]] TimeBudget predict_time(Grid grid, Footprint footprint, const KernelRates& rates,
                                      Network network);

}  // namespace perwatt::linpack
