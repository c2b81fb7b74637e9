#pragma once

#include <algorithm>

#include "core/index.hpp"

namespace perwatt::linpack {

/// [A | B] cut into square tiles. Step k factors block column k; the last tiles of A may be
/// smaller, and B is one more block column after them.
struct Grid {
  Index n = 0;
  Index block = 0;

  [[nodiscard]] constexpr Index steps() const { return divide_up(n, block); }
  [[nodiscard]] constexpr Index rhs_column() const { return steps(); }
  /// The rows, or columns of A, that some consecutive tiles cover.
  [[nodiscard]] constexpr Range span(Range tiles) const {
    return {std::min(tiles.begin * block, n), std::min(tiles.end * block, n)};
  }
  [[nodiscard]] constexpr Range span(Index tile) const { return span({tile, tile + 1}); }
};

}  // namespace perwatt::linpack
