#pragma once

#include <vector>

#include "workloads/linpack/grid_ranks.hpp"
#include "workloads/linpack/kernels.hpp"

namespace perwatt::linpack {

// All ranks of the grid call these together after `factorize`. Each gets the whole of x.

/// x = A⁻¹ b for one column b of B.
[[nodiscard]] std::vector<double> back_substitute(Grid grid, const GridRanks& ranks,
                                                  Kernels& kernels, Index side);

/// x = U⁻¹ L⁻¹ r, for factors without pivoting.
[[nodiscard]] std::vector<double> apply_inverse(Grid grid, const GridRanks& ranks, Kernels& kernels,
                                                const std::vector<double>& r);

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
