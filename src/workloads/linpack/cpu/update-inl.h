// Compiled once for each SIMD target, so the include guard toggles.
#if defined(PERWATT_UPDATE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PERWATT_UPDATE_INL_H
#undef PERWATT_UPDATE_INL_H
#else
#define PERWATT_UPDATE_INL_H
#endif

#include "workloads/linpack/cpu/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace perwatt::linpack::HWY_NAMESPACE {

/// A slice of A stays in L1 while B streams from L2 and C is crossed once, in the order of memory.
inline void subtract_product(const Product& product) {
  const auto [rows, columns, depth, a, b, c] = product;
  const Index tiles = divide_up(columns, strip());
  Ahead ahead = spread(nullptr, tile_rows * a.stride, tiles, depth);
  for (Index i = 0; i < rows; i += tile_rows) {
    ahead.next = a[i + tile_rows];
    Index j = 0;
    for (; j + lanes() < columns; j += strip()) {
      subtract_tile(depth, a.from(i, 0), b + j * depth, c.from(i, j), ahead);
    }
    if (j < columns) subtract_tile<1>(depth, a.from(i, 0), b + j * depth, c.from(i, j), ahead);
  }
}

inline void gather_strips(Rows<const double> from, const Index* source, Index rows, Index columns,
                          double* strips, Index height) {
  constexpr Index rows_ahead = 2;
  for (Index i = 0; i < rows; ++i) {
    const double* row = from[source[i]];
    const double* coming = from[source[i + rows_ahead < rows ? i + rows_ahead : i]];
    for (Index j = 0; j < columns; j += strip()) {
      prefetch(coming + j, strip());
      double* to = strips + j * height + i * strip();
      for (Index v = 0; v < strip_vectors; ++v)
        store(load(row + j + v * lanes()), to + v * lanes());
    }
  }
}

/// Forward substitution within one tile. The compiler keeps the rows in registers.
HWY_INLINE void solve_triangle(Rows<const double> l, double* HWY_RESTRICT x) {
  for (Index v = 0; v < strip(); v += lanes()) {
#pragma GCC unroll 6
    for (Index i = 1; i < tile_rows; ++i) {
      Vector row = load(x + i * strip() + v);
#pragma GCC unroll 6
      for (Index k = 0; k < i; ++k) {
        row = hn::NegMulAdd(splat(l[i][k]), load(x + k * strip() + v), row);
      }
      store(row, x + i * strip() + v);
    }
  }
}

inline void solve_strips(Rows<const double> l, Index size, double* x, Index columns) {
  for (Index j = 0; j < columns; j += strip()) {
    double* strip_of_x = x + j * size;
    Ahead ahead{strip_of_x + size * strip(), 2};
    for (Index i = 0; i < size; i += tile_rows) {
      double* tile = strip_of_x + i * strip();
      subtract_tile(i, l.from(i, 0), strip_of_x, {tile, strip()}, ahead);
      solve_triangle(l.from(i, i), tile);
    }
  }
}

}  // namespace perwatt::linpack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
