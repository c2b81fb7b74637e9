#pragma once

#include <memory>

#include "backends/backend.hpp"
#include "perwatt/nbody.hpp"

namespace perwatt::nbody {

/// Returns the published convention, in which a reciprocal root counts as four.
[[nodiscard]] constexpr double flops_per_interaction(Integrator integrator, bool potential) {
  return (integrator == Integrator::hermite ? 44 : 22) + (potential ? 2 : 0);
}

/// Returns the flops really done in one evaluation of all forces. A pair that the third law serves
/// from both sides costs one interaction, and then only a product and three multiply-adds more.
[[nodiscard]] constexpr double flops_per_evaluation(double interactions, double evaluated_pairs,
                                                    Integrator integrator, bool potential) {
  return evaluated_pairs * flops_per_interaction(integrator, potential) +
         (interactions - evaluated_pairs) * (potential ? 9 : 7);
}

[[nodiscard]] DeviceRequest device_request(const Options& options);

/// Works like `start`, on a given host.
[[nodiscard]] std::unique_ptr<Simulation> start_on(const Host& host, const State& state,
                                                   const Options& options);

[[nodiscard]] Totals sum_totals(std::span<const Particle> particles, std::span<const Force> forces);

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

/// The fourth-order Hermite scheme with block time steps. With the acceleration a and the jerk j:
///
///   predict   x' = x + v h + a h²/2 + j h³/6,   v' = v + a h + j h²/2
///   evaluate  a₁ and j₁ from the predicted positions and velocities
///   correct   v₁ = v + (a + a₁) h/2 + (j − j₁) h²/12,   x₁ = x + (v + v₁) h/2 + (a − a₁) h²/12
///
/// Most steps move too few particles for a ring, so every rank keeps all of them and computes a
/// share of the forces.
[[nodiscard]] std::unique_ptr<Simulation> make_hermite(const State& state, const Options& options,
                                                       const Device& cpu);

}  // namespace perwatt::nbody
