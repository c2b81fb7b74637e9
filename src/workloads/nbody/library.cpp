#include "workloads/nbody/simulation.hpp"

namespace perwatt::nbody {

std::unique_ptr<Simulation> start(const State& state, const Options& options) {
  return start_on(Host::from_environment(), state, options);
}

Totals totals(std::span<const Particle> particles, std::span<const Force> forces) {
  if (particles.size() != forces.size()) throw InputError("Each particle needs its force.");
  return sum_totals(particles, forces);
}

}  // namespace perwatt::nbody
