#pragma once

#include <vector>

#include "perwatt/nbody.hpp"

namespace perwatt::nbody {

struct ForceError {
  /// The median of |a − a_ref| / |a_ref|.
  double median = 0;
  /// The worst of: an error over the sum of its terms' sizes, since a force may cancel to nothing;
  /// a potential's relative error; and the net force on the whole system over Σ m |a|.
  double worst = 0;
};

/// Returns the bound on `ForceError::worst` that rounding alone can cause.
[[nodiscard]] constexpr double error_limit(Precision precision) {
  return precision == Precision::fp32 ? 1e-4 : 1e-12;
}

/// Forces on a sample of the particles by the textbook formula in FP64, sharing no code with the
/// kernels. The sample is all of up to 1,024 particles, and at least 128 of more.
class Reference {
 public:
  Reference(const std::vector<Particle>& particles, const Options& options);

  [[nodiscard]] ForceError error_of(const std::vector<Force>& forces, bool has_potential) const;

 private:
  struct Sample {
    std::size_t index;
    Force force;
    double term_sizes;
  };

  std::vector<Sample> samples_;
  std::vector<double> masses_;
};

}  // namespace perwatt::nbody
