#pragma once

#include <span>
#include <vector>

#include "workloads/linpack/grid.hpp"

namespace perwatt::linpack {

/// The net effect of a panel's row swaps on one rank, so that each row moves once. The pivot rows
/// are *gathered* on every rank of the process column. The rows that they displace from the top
/// tile are sent to their new places.
struct RowSwap {
  /// The local rows of this rank that are pivot rows.
  std::vector<Index> sources;
  /// Where each rank's sources start among the gathered rows: this rank's, the next one's, and so
  /// on round the ring. One more entry ends the last.
  std::vector<Index> gathered_starts;
  /// For each row of the top tile, its place among the gathered rows.
  std::vector<Index> order;
  /// The local rows that leave the top tile, on the rank that has it.
  std::vector<Index> displaced_from;
  /// Where the displaced rows for rank 0, 1 and so on start among those, and where the last end.
  std::vector<Index> displaced_starts;
  /// The local rows that this rank's displaced ones go to.
  std::vector<Index> displaced_to;
};

/// In step k, row i was exchanged with row pivots[i] ≥ i, for each i in turn. Both count from the
/// top of the panel.
[[nodiscard]] RowSwap row_swap_of(Grid grid, Index k, std::span<const Index> pivots);

}  // namespace perwatt::linpack
