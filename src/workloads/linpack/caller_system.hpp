#pragma once

#include <span>
#include <vector>

#include "backends/cpu/thread_pool.hpp"
#include "perwatt/linpack.hpp"
#include "workloads/linpack/system.hpp"

namespace perwatt::linpack {

/// Throws InputError unless `a` is square within its storage and `b` matches it.
void require_matching_sizes(const MatrixView& a, std::span<const double> b);

/// A library caller's A and b, with a second right-hand side that probes the condition of A.
/// Rounding usually leaves a singular matrix with a tiny pivot rather than zero, and its huge,
/// meaningless solution passes the residual check. The probe's solution gives that away.
class CallerSystem final : public System {
 public:
  /// Reads all of `a`. Throws InputError, naming the entry, if one is not finite.
  CallerSystem(const MatrixView& a, std::span<const double> b, cpu::ThreadPool& pool);

  [[nodiscard]] Index size() const override { return n_; }
  void fill(Range rows, Range columns, double* out, Index stride) const override;

  /// Estimates the condition number from the probe's solution. The units of the equations and of
  /// the unknowns hardly affect it.
  [[nodiscard]] double condition(std::span<const double> probe_solution) const;

 private:
  [[nodiscard]] double at(Index i, Index j) const { return a_[i * row_step_ + j * column_step_]; }
  template <class Visit>
  void for_each_entry(Range rows, Range columns, Visit visit) const;
  void require_finite_row(Index i) const;

  std::span<const double> a_;
  std::span<const double> b_;
  Index n_;
  Index row_step_ = 1;
  Index column_step_ = 1;
  std::vector<double> column_scale_;
  std::vector<double> probe_;
};

}  // namespace perwatt::linpack
