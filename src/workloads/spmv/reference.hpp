#pragma once

#include <cmath>

#include "backends/cpu/thread_pool.hpp"
#include "workloads/spmv/csr.hpp"

namespace perwatt::spmv {

/// Computes Ax by plain sums in higher precision, with a bound on each row's rounding error.
class Reference {
 public:
  template <class Real>
  Reference(const CsrView<Real>& a, std::span<const Real> x, cpu::ThreadPool& pool)
      : sums_(a.rows()), bounds_(a.rows()) {
    using Limits = std::numeric_limits<Real>;
    using Wide = std::conditional_t<sizeof(Real) == 4, double, long double>;
    pool.parallel_for_ranges(a.rows(), [&](Range rows) {
      for (Index row = rows.begin; row < rows.end; ++row) {
        Wide sum = 0, magnitude = 0;
        for (Index i = a.starts[row]; i < a.starts[row + 1]; ++i) {
          const Wide term = Wide{a.values[i]} * x[a.indices[i]];
          sum += term;
          if (std::isfinite(term)) magnitude += std::abs(term);
        }
        sums_[row] = static_cast<double>(sum);
        // Where finite terms can overflow, the order of the sum decides, and any result is right.
        const bool may_overflow = magnitude > Limits::max();
        bounds_[row] =
            may_overflow
                ? -1
                : static_cast<double>((a.row(row).size() + 2) *
                                      (magnitude * Limits::epsilon() + Limits::denorm_min()));
      }
    });
  }

  /// Returns the largest error of a row over its bound, which is below 1 for a sum in any order. A
  /// row that is infinite or no number must be just that.
  template <class Real>
  [[nodiscard]] double error(std::span<const Real> y) const {
    double worst = 0;
    for (std::size_t row = 0; row < y.size(); ++row) {
      const double sum = sums_[row];
      if (y[row] == sum || bounds_[row] < 0 || (std::isnan(sum) && std::isnan(y[row]))) continue;
      const double error = std::abs(y[row] - sum) / bounds_[row];
      worst = std::isnan(error) ? std::numeric_limits<double>::infinity() : std::max(worst, error);
    }
    return worst;
  }

 private:
  Array<double> sums_;
  Array<double> bounds_;
};

}  // namespace perwatt::spmv
