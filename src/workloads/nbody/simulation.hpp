#pragma once

#include "backends/backend.hpp"
#include "perwatt/nbody.hpp"

namespace perwatt::nbody {

/// The published convention, in which a reciprocal root counts as four.
[[nodiscard]] constexpr double flops_per_interaction(Integrator integrator, bool potential) {
  return (integrator == Integrator::hermite ? 44 : 22) + (potential ? 2 : 0);
}

/// The flops really done in one evaluation of all forces. A pair that the third law serves from
/// both sides costs one interaction, and then only a product and three multiply-adds more.
[[nodiscard]] constexpr double flops_per_evaluation(double interactions, double evaluated_pairs,
                                                    Integrator integrator, bool potential) {
  return evaluated_pairs * flops_per_interaction(integrator, potential) +
         (interactions - evaluated_pairs) * (potential ? 9 : 7);
}

[[nodiscard]] DeviceRequest device_request(const Options& options);

/// As `start`, on a given host.
[[nodiscard]] std::unique_ptr<Simulation> start_on(const Host& host, const State& state,
                                                   const Options& options);

[[nodiscard]] Totals sum_totals(std::span<const Particle> particles, std::span<const Force> forces);

/// The fourth-order scheme with block steps. Few particles move in most of its steps, too few for
/// a ring: every rank keeps all of them, and computes a share of the forces.
[[nodiscard]] std::unique_ptr<Simulation> make_hermite(const State& state, const Options& options,
                                                       const Device& cpu);

}  // namespace perwatt::nbody
