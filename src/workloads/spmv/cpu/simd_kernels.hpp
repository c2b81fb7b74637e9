#pragma once

#include "workloads/spmv/cpu/gathered.hpp"
#include "workloads/spmv/cpu/tiles.hpp"
#include "workloads/spmv/sell_slice.hpp"

namespace perwatt::spmv {

/// The rows of a block in the plain layout. `starts` are modulo 2³², and the arrays begin with the
/// block's first entry.
template <class Real>
struct CsrRows {
  const std::uint32_t* starts = nullptr;
  const Column* indices = nullptr;
  const Real* values = nullptr;
};

template <class Real>
struct SimdKernels {
  Index slice_size = 0;
  void (*multiply_rows)(const Block& block, CsrRows<Real> rows, Product<Real> product);
  void (*multiply_slices)(SellArrays<Real> arrays, Range slices, Product<Real> product);
  /// `sums` has room for `most_sums`.
  void (*multiply_tiles)(const Tiles<Real>& tiles, Index block, Real* sums, Product<Real> product);
  void (*gather_tile)(const Gathered<Real>& a, const Round& round, Index tile, const Real* x);
  void (*add_products)(const Gathered<Real>& a, const Round& round, Index block, Real* sums,
                       Product<Real> product);
};

template <class Real>
[[nodiscard]] SimdKernels<Real> simd_kernels();

}  // namespace perwatt::spmv
