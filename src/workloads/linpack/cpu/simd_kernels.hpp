#pragma once

#include <algorithm>

#include "workloads/linpack/rows.hpp"

namespace perwatt::linpack {

/// Rows of the register tile. Its width, a *strip*, is two or four vectors. A matrix "in strips"
/// is cut into strips of columns, each stored row by row after the one before. The last strip has
/// only the vectors that its columns need.
constexpr Index tile_rows = 6;

/// Part of a panel, in *slabs*: a strip's worth of rows each, stored column by column. That is
/// the panel's transpose in strips, so one register tile serves the panel and the update.
template <class Real>
struct Slabs {
  Real* data = nullptr;
  Index stride = 0;
  Index count = 0;
};

/// The entry of largest magnitude in a column. Among equal ones it is the first.
struct Pivot {
  double magnitude = 0;
  Index row = 0;
};

template <class Real>
struct SimdKernels {
  Index lanes = 0;
  Index strip = 0;

  void (*subtract_product)(const Product<Real>& product) = nullptr;

  /// Copies the rows `source[i]` of `from`, for i below `rows`, into strips of `height` rows.
  void (*gather_strips)(Rows<const Real> from, const Index* source, Index rows, Index columns,
                        Real* strips, Index height) = nullptr;

  /// X = L⁻¹ X for a unit lower triangle of `size` rows, a multiple of tile_rows. X is in strips.
  void (*solve_strips)(Rows<const Real> l, Index size, Real* x, Index columns) = nullptr;

  /// In each slab, columns `target` −= columns `source` × U, given the transpose of U.
  /// `target` holds whole tiles.
  void (*update_slabs)(Slabs<Real> slabs, Range source, Range target,
                       const Real* u_transposed) = nullptr;

  /// The pivot's row is counted from the first slab.
  Pivot (*find_pivot)(Slabs<Real> slabs, Index column) = nullptr;

  /// Divides the first of at most tile_rows `columns` by u[0], subtracts it times u[j] from the
  /// j-th, and finds the pivot of the second in the same pass.
  Pivot (*eliminate)(Slabs<Real> slabs, Range columns, const Real* u) = nullptr;

  /// to[j][i] = from[i][j]
  void (*transpose)(Rows<const Real> from, Index rows, Index columns, Rows<Real> to) = nullptr;

  /// Returns the width of the strip that starts where `columns_left` columns remain.
  [[nodiscard]] Index width(Index columns_left) const {
    return std::min(strip, round_up(columns_left, lanes));
  }
};

template <class Real>
[[nodiscard]] SimdKernels<Real> simd_kernels();

}  // namespace perwatt::linpack
