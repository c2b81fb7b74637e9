#include "workloads/linpack/cpu/back_substitution.hpp"

#include <algorithm>

#include "backends/cpu/barrier.hpp"

namespace perwatt::linpack {
namespace {

/// Two sums side by side, which the compiler makes one vector.
double dot(const double* a, const double* b, Index count) {
  double even = 0;
  double odd = 0;
  Index i = 0;
  for (; i + 1 < count; i += 2) {
    even += a[i] * b[i];
    odd += a[i + 1] * b[i + 1];
  }
  return even + odd + (i < count ? a[i] * b[i] : 0);
}

class BackSubstitution {
 public:
  BackSubstitution(const BlockMatrix& matrix, Index strip)
      : matrix_(matrix),
        grid_(matrix.grid()),
        strip_(strip),
        sides_(matrix.columns(grid_.rhs_column()).size()),
        x_(grid_.n * sides_) {
    for (Index i = 0; i < grid_.steps(); ++i) {
      for (Index side = 0; side < sides_; ++side) {
        const Rows<double> y = strip_of(i, grid_.rhs_column(), side);
        for (Index row = 0; row < grid_.span(i).size(); ++row) x(side, i)[row] = *y[row];
      }
    }
  }

  /// x_k = U_kk⁻¹ x_k
  void solve_diagonal(Index k) {
    const Rows<double> u = matrix_.tile(k, k);
    const Index size = grid_.span(k).size();
    for (Index side = 0; side < sides_; ++side) {
      double* part = x(side, k);
      for (Index i = size - 1; i >= 0; --i) {
        part[i] = (part[i] - dot(u[i] + i + 1, part + i + 1, size - i - 1)) / u[i][i];
      }
    }
  }

  /// x_i −= U_ik x_k
  void subtract(Index i, Index k) {
    const Index columns = grid_.span(k).size();
    for (Index left = 0; left < columns; left += strip_width(k)) {
      const Rows<double> u = strip_of(i, k, left);
      const Index count = std::min(u.stride, columns - left);
      for (Index side = 0; side < sides_; ++side) {
        const double* known = x(side, k) + left;
        double* unknown = x(side, i);
        for (Index row = 0; row < grid_.block; ++row) unknown[row] -= dot(u[row], known, count);
      }
    }
  }

  [[nodiscard]] std::vector<double> take_solution() { return std::move(x_); }

 private:
  [[nodiscard]] Index strip_width(Index j) const {
    return strip_ > 0 ? strip_ : matrix_.tile(0, j).stride;
  }
  /// The rows of a packed tile, from one column to the end of its strip.
  [[nodiscard]] Rows<double> strip_of(Index i, Index j, Index column) const {
    const Index within = column % strip_width(j);
    return {matrix_.tile(i, j).data + (column - within) * matrix_.height({i, i + 1}) + within,
            strip_width(j)};
  }
  double* x(Index side, Index tile) { return x_.data() + side * grid_.n + tile * grid_.block; }

  const BlockMatrix& matrix_;
  Grid grid_;
  Index strip_;
  Index sides_;
  std::vector<double> x_;
};

}  // namespace

std::vector<double> back_substitute(const BlockMatrix& matrix, Index strip, cpu::Team& team) {
  BackSubstitution substitution{matrix, strip};
  cpu::Barrier barrier{team.patience()};
  team.run([&](int worker) {
    for (Index k = matrix.grid().steps() - 1; k >= 0; --k) {
      barrier.arrive_and_wait(team.size(), [&] { substitution.solve_diagonal(k); });
      const Range own = Range{0, k}.part(worker, team.size());
      for (Index i = own.begin; i < own.end; ++i) substitution.subtract(i, k);
    }
  });
  return substitution.take_solution();
}

}  // namespace perwatt::linpack
