#pragma once

#include "workloads/linpack/grid.hpp"
#include "workloads/linpack/kernels.hpp"

namespace perwatt::linpack {

/// This keeps two sums side by side, which the compiler turns into one vector.
template <class Real>
double dot(const Real* a, const double* b, Index count) {
  double even = 0;
  double odd = 0;
  Index i = 0;
  for (; i + 1 < count; i += 2) {
    even += a[i] * b[i];
    odd += a[i + 1] * b[i + 1];
  }
  return even + odd + (i < count ? a[i] * b[i] : 0);
}

/// x = T⁻¹ x for a tile that holds both U and the unit triangle L.
template <class Real>
void solve_triangle(Rows<Real> tile, Index size, Triangle triangle, double* x) {
  if (triangle == Triangle::lower) {
    for (Index i = 0; i < size; ++i) x[i] -= dot(tile[i], x, i);
  } else {
    for (Index i = size - 1; i >= 0; --i)
      x[i] = (x[i] - dot(tile[i] + i + 1, x + i + 1, size - i - 1)) / tile[i][i];
  }
}

}  // namespace perwatt::linpack
