#include "workloads/spmv/reference.hpp"

#include <cmath>

namespace perwatt::spmv {

template <class Real>
Reference::Reference(const CsrView<Real>& a, std::span<const Real> x, cpu::ThreadPool& pool)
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

template <class Real>
double Reference::error(std::span<const Real> y) const {
  double worst = 0;
  for (std::size_t row = 0; row < y.size(); ++row) {
    const double sum = sums_[row];
    if (y[row] == sum || bounds_[row] < 0 || (std::isnan(sum) && std::isnan(y[row]))) continue;
    const double error = std::abs(y[row] - sum) / bounds_[row];
    worst = std::isnan(error) ? std::numeric_limits<double>::infinity() : std::max(worst, error);
  }
  return worst;
}

template Reference::Reference(const CsrView<float>&, std::span<const float>, cpu::ThreadPool&);
template Reference::Reference(const CsrView<double>&, std::span<const double>, cpu::ThreadPool&);
template double Reference::error(std::span<const float>) const;
template double Reference::error(std::span<const double>) const;

}  // namespace perwatt::spmv
