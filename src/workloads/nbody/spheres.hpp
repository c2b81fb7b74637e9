#pragma once

#include <cstdint>
#include <vector>

#include "core/index.hpp"
#include "perwatt/nbody.hpp"

namespace perwatt::nbody {

// Equal masses that add up to 1, for G = 1, with their centre at rest at the origin.

/// This sphere is in equilibrium, with an energy of −1/4. The outermost thousandth of the mass is
/// left out.
[[nodiscard]] std::vector<Particle> plummer_sphere(Index count, std::uint64_t seed);

/// This sphere has radius 1, and Gaussian velocities with 0.2 of the potential energy's magnitude.
[[nodiscard]] std::vector<Particle> uniform_sphere(Index count, std::uint64_t seed);

/// Plummer's positions with masses from a half to one and a half of the mean, so that a benchmark
/// depends on every mass.
[[nodiscard]] std::vector<Particle> unequal_sphere(Index count, std::uint64_t seed);

}  // namespace perwatt::nbody
