#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "perwatt/nbody.hpp"

namespace perwatt::nbody {

/// Kick-drift-kick leapfrog on any back end. With a_i = Σ_j m_j r_ij / (r_ij² + ε²)^(3/2), a step
/// is
///
///   v += a h / 2,   x += v h,   a = a(x),   v += a h / 2.
///
/// Each rank has a share of the particles, and those of the others reach it round a ring.
class Leapfrog : public Simulation {
 public:
  /// Computes the forces `times` times over, and waits for the device.
  virtual void evaluate(bool potential, long times) = 0;
  [[nodiscard]] virtual std::vector<Force> last_forces() = 0;
};

/// The shape of the kernel is tuned for passes with or without the `potential`.
[[nodiscard]] std::unique_ptr<Leapfrog> make_leapfrog(const std::vector<Particle>& particles,
                                                      const Options& options,
                                                      const OpenBackend& backend,
                                                      bool potential = false);

}  // namespace perwatt::nbody
