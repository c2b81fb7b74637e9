#pragma once

#include <vector>

#include "workloads/linpack/system.hpp"

namespace perwatt::linpack {

/// HPL's pseudo-random system, entry for entry. With a `diagonal` in place of its own it is
/// HPL-MxP's.
class HplSystem final : public System {
 public:
  explicit HplSystem(Index n, std::vector<double> diagonal = {})
      : n_(n), diagonal_(std::move(diagonal)) {}

  [[nodiscard]] Index size() const override { return n_; }
  void fill(Range rows, Range columns, double* out, Index stride) const override;
  [[nodiscard]] const std::vector<double>& diagonal() const { return diagonal_; }

 private:
  Index n_;
  std::vector<double> diagonal_;
};

/// Returns HPL's count for one solve: (2/3) n³ + (3/2) n².
[[nodiscard]] double flop_count(Index n);

}  // namespace perwatt::linpack
