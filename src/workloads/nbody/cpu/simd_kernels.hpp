#pragma once

#include <array>

#include "workloads/nbody/engine.hpp"

namespace perwatt::nbody {

/// Describes the forces of one tile of sources on some targets.
template <class Real>
struct TileJob {
  const Quad<Real>* targets;
  Index target_count;
  const Quad<Real>* sources;
  Index source_count;
  /// Target i is source i + targets_offset, if there is such a source.
  Index targets_offset;
  Real softening_squared;
  bool potential;
  bool is_pipelined;
  /// The kernel adds the forces on the targets to these.
  Quad<double>* target_sums;
  /// Unless this is null, the kernel stores the reactions on the sources here.
  Quad<double>* source_sums;
  /// Aligned working memory, with room for eight values for each source of a whole tile.
  Real* tile;
};

/// Predicted bodies by component, padded with massless ones to a multiple of `padding`.
struct MovingSources {
  static constexpr Index padding = 32;

  std::array<const double*, 3> position;
  std::array<const double*, 3> velocity;
  const double* mass;
  Index count;
  double softening_squared;
};

struct ForceAndJerk {
  std::array<double, 3> acceleration;
  std::array<double, 3> jerk;
  double depth;
};

template <class Real>
struct SimdKernels {
  void (*interact)(const TileJob<Real>& job);
  ForceAndJerk (*force_and_jerk)(const MovingSources& sources, Index target);
};

template <class Real>
[[nodiscard]] SimdKernels<Real> simd_kernels();

}  // namespace perwatt::nbody
