#include "workloads/spmv/cpu/simd_kernels.hpp"

#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workloads/spmv/cpu/simd_kernels.cpp"
#include <hwy/foreach_target.h>

#include "workloads/spmv/cpu/scattered-inl.h"

HWY_BEFORE_NAMESPACE();
namespace perwatt::spmv::HWY_NAMESPACE {

template <class Real>
HWY_INLINE Real row_sum(const Column* columns, const Real* values, Index count, const Real* x) {
  Real even = 0, odd = 0;
  for (Index i = 0; i + 1 < count; i += 2) {
    even += values[i] * x[columns[i]];
    odd += values[i + 1] * x[columns[i + 1]];
  }
  if (count % 2 != 0) even += values[count - 1] * x[columns[count - 1]];
  return even + odd;
}

template <class Real>
void multiply_rows(const Block& block, CsrRows<Real> a, Product<Real> product) {
  if (block.piece >= 0) {
    product.piece_sums[block.piece] = row_sum(a.indices, a.values, block.entries.size(), product.x);
    return;
  }
  for (Index row = block.rows.begin, at = 0; row < block.rows.end; ++row) {
    const Index count = a.starts[row + 1] - a.starts[row];
    product.finish(row, row_sum(a.indices + at, a.values + at, count, product.x));
    at += count;
  }
}

template <class Real>
SimdKernels<Real> kernels_for() {
  return {.slice_size = 2 * half_slice<Real>(),
          .multiply_rows = multiply_rows<Real>,
          .multiply_slices = multiply_slices<Real>,
          .multiply_tiles = multiply_tiles<Real>,
          .gather_tile = gather_tile<Real>,
          .add_products = add_products<Real>};
}

}  // namespace perwatt::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#define PERWATT_WORKLOAD spmv
#include "backends/cpu/dispatch-inl.h"
