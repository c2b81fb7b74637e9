#pragma once

#include <span>
#include <vector>

#include "core/index.hpp"

namespace perwatt::linpack {

/// The net effect of a panel's row exchanges, so that each row moves once. Rows count from the
/// top of the panel.
struct RowMoves {
  struct Move {
    Index from;  ///< In the top tile.
    Index to;    ///< Below it.
  };

  /// The row that ends up in each row of the top tile.
  std::vector<Index> source;
  /// The rows that those displace.
  std::vector<Move> displaced;
};

/// Row i was exchanged with row pivots[i] ≥ i, for each i in turn.
[[nodiscard]] RowMoves net_moves(std::span<const Index> pivots);

}  // namespace perwatt::linpack
