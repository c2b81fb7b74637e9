#pragma once

#include <vector>

#include "core/file.hpp"
#include "perwatt/nbody.hpp"

namespace perwatt::nbody {

struct ParticleTable {
  std::vector<Particle> particles;
  /// The line of the file on which each particle stands.
  std::vector<long> lines;
};

/// Columns are named mass, x, y, z, vx, vy and vz, in any order and among others; without a header
/// there are just those, in that order. Throws InputError with the file and the line.
[[nodiscard]] ParticleTable read_particle_table(const Path& file);

}  // namespace perwatt::nbody
