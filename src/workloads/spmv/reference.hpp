#pragma once

#include "backends/cpu/thread_pool.hpp"
#include "workloads/spmv/csr.hpp"

namespace perwatt::spmv {

/// Computes Ax by plain sums in higher precision, with a bound on each row's rounding error.
class Reference {
 public:
  template <class Real>
  Reference(const CsrView<Real>& a, std::span<const Real> x, cpu::ThreadPool& pool);

  /// Returns the largest error of a row over its bound, which is below 1 for a sum in any order. A
  /// row that is infinite or no number must be just that.
  template <class Real>
  [[nodiscard]] double error(std::span<const Real> y) const;

 private:
  Array<double> sums_;
  Array<double> bounds_;
};

}  // namespace perwatt::spmv
