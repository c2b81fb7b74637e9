#pragma once

#include <algorithm>

#include "backends/cpu/topology.hpp"
#include "workloads/linpack/cpu/simd_kernels.hpp"

namespace perwatt::linpack {

/// Returns the columns in one strip of this CPU's kernels.
[[nodiscard]] inline Index strip_width(bool is_fp32) {
  return is_fp32 ? simd_kernels<float>().strip : simd_kernels<double>().strip;
}

/// Runs a product of any size in pieces that suit the caches.
template <class Real>
void subtract_in_pieces(const Product<Real>& product, const SimdKernels<Real>& simd,
                        const cpu::Caches& caches) {
  constexpr Index word = sizeof(Real);
  // A pass keeps its strips of B in half of L2. The rows of A that it reads wait in L3 for the
  // next.
  const Index strips = divide_up(product.columns, simd.strip);
  const Index strips_in_cache = caches.level2 / 2 / (product.depth * simd.strip * word);
  const Index passes = divide_up(strips, std::max(strips_in_cache, Index{1}));
  const Index waiting_bytes = std::min(caches.level3 / 4, 2 * caches.level2);
  const Index rows =
      round_up(std::max(waiting_bytes / (product.depth * word), product.depth), tile_rows);
  for (Index top = 0; top < product.rows; top += rows) {
    for (Index pass = 0; pass < passes; ++pass) {
      const Range some = Range{0, strips}.part(pass, passes);
      const Index left = some.begin * simd.strip;
      simd.subtract_product({.rows = std::min(rows, product.rows - top),
                             .columns = std::min(some.end * simd.strip, product.columns) - left,
                             .depth = product.depth,
                             .a = product.a.from(top, 0),
                             .b = {product.b.data + left * product.depth, simd.strip},
                             .c = product.c.from(top, left)});
    }
  }
}

}  // namespace perwatt::linpack
