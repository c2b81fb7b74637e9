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

[[nodiscard]] Totals add_up(std::span<const Particle> particles, std::span<const Force> forces);

}  // namespace perwatt::nbody
