#include "workloads/nbody/simulation.hpp"

#include "backends/cpu/topology.hpp"
#include "workloads/nbody/checks.hpp"
#include "workloads/nbody/units.hpp"

namespace perwatt::nbody {

DeviceRequest device_request(const Options& options) {
  return {options.rank_on_node, cpu::thread_count(options.threads)};
}

std::unique_ptr<Simulation> start_on(const Host& host, const State& state, const Options& options) {
  require_room(std::ssize(state.particles), memory_budget(host));
  require_sound(state, options);
  if (options.integrator == Integrator::leapfrog)
    return make_leapfrog(state.particles, options,
                         open_backend(options.backend, "nbody", host, device_request(options)));
  if ((!options.backend.empty() && options.backend != "cpu") || options.kernel == Kernel::third_law)
    throw InputError("Hermite runs on the cpu back end, with the one-sided kernel.");
  return make_hermite(state, options, open_backend("cpu", "nbody", host).device);
}

Totals sum_totals(std::span<const Particle> particles, std::span<const Force> forces) {
  Totals sum;
  for (std::size_t i = 0; i < particles.size(); ++i) {
    const double mass = particles[i].mass, speed = norm(particles[i].velocity);
    sum.kinetic_energy += mass * speed * speed / 2;
    sum.potential_energy += mass * forces[i].potential / 2;
    sum.momentum = sum.momentum + particles[i].velocity * mass;
    sum.momentum_scale += mass * speed;
  }
  return sum;
}

}  // namespace perwatt::nbody
