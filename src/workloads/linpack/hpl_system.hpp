#pragma once

#include "workloads/linpack/system.hpp"

namespace perwatt::linpack {

/// HPL's pseudo-random system, entry for entry.
class HplSystem final : public System {
 public:
  explicit HplSystem(Index n) : n_(n) {}

  [[nodiscard]] Index size() const override { return n_; }
  void fill(Range rows, Range columns, double* out, Index stride) const override;

 private:
  Index n_;
};

/// HPL's count for one solve: (2/3) n³ + (3/2) n².
[[nodiscard]] double flop_count(Index n);

}  // namespace perwatt::linpack
