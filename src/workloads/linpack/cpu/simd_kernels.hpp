#pragma once

#include "core/index.hpp"

namespace perwatt::linpack {

/// Rows of the register tile. Its width, a *strip*, is two or four vectors. A matrix "in strips"
/// is cut into strips of columns, each stored row by row after the one before.
constexpr Index tile_rows = 6;

/// Row-major storage.
template <class Element>
struct Rows {
  Element* data = nullptr;
  Index stride = 0;

  [[nodiscard]] Element* operator[](Index row) const { return data + row * stride; }
  [[nodiscard]] Rows from(Index row, Index column) const {
    return {data + row * stride + column, stride};
  }
  [[nodiscard]] Rows<const Element> read_only() const { return {data, stride}; }
};

/// Part of a panel, in *slabs*: a strip's worth of rows each, stored column by column. That is
/// the panel's transpose in strips, so one register tile serves the panel and the update.
struct Slabs {
  double* data = nullptr;
  Index stride = 0;
  Index count = 0;
};

/// C −= A B. `rows` is a multiple of tile_rows; C and B have room for `columns` in whole strips.
struct Product {
  Index rows = 0;
  Index columns = 0;
  Index depth = 0;
  Rows<const double> a;
  const double* b = nullptr;
  Rows<double> c;
};

/// The entry of largest magnitude in a column; of equals, the first.
struct Pivot {
  double magnitude = 0;
  Index row = 0;
};

/// The inner loops, for the best instruction set of this CPU.
struct SimdKernels {
  Index strip = 0;

  /// B is in strips.
  void (*subtract_product)(const Product& product) = nullptr;

  /// Copies the rows `source[i]` of `from`, for i below `rows`, into strips of `height` rows.
  void (*gather_strips)(Rows<const double> from, const Index* source, Index rows, Index columns,
                        double* strips, Index height) = nullptr;

  /// X = L⁻¹ X for a unit lower triangle of `size` rows, a multiple of tile_rows. X is in strips.
  void (*solve_strips)(Rows<const double> l, Index size, double* x, Index columns) = nullptr;

  /// In each slab, columns `target` −= columns `source` × U, given the transpose of U.
  /// `target` holds whole tiles.
  void (*update_slabs)(Slabs slabs, Range source, Range target,
                       const double* u_transposed) = nullptr;

  /// Rows count from the first slab.
  Pivot (*find_pivot)(Slabs slabs, Index column) = nullptr;

  /// Divides the first of at most tile_rows `columns` by u[0], subtracts it times u[j] from the
  /// j-th, and finds the pivot of the second in the same pass.
  Pivot (*eliminate)(Slabs slabs, Range columns, const double* u) = nullptr;

  /// to[j][i] = from[i][j]; both sizes are even.
  void (*transpose)(Rows<const double> from, Index rows, Index columns, Rows<double> to) = nullptr;
};

[[nodiscard]] SimdKernels simd_kernels();

}  // namespace perwatt::linpack
