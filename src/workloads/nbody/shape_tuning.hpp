#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "core/units.hpp"
#include "workloads/nbody/engine.hpp"

namespace perwatt::nbody {

/// Returns the fastest of `candidates`, timed on as many of the bodies as take some milliseconds,
/// which is enough to fill the device. The engine must be loaded again afterwards.
template <class Real>
ForcePass fastest_pass(Engine<Real>& engine, const std::vector<ForcePass>& candidates,
                       const Quad<Real>* bodies, Index count) {
  const auto time = [&](const ForcePass& pass) {
    Seconds best{std::numeric_limits<double>::infinity()};
    // The first call may also compile the kernel.
    for (int call = 0; call < 3; ++call) {
      const Seconds start = now();
      engine.set_forces(pass);
      engine.finish();
      best = std::min(best, now() - start);
    }
    return best;
  };
  for (Index sample = 1024;; sample += sample / 2048 * 1024 + 1024) {
    engine.load(bodies, bodies, std::min(sample, count));
    if (sample >= count || time(candidates.front()) > Seconds{5e-3}) break;
  }
  std::vector<Seconds> times(candidates.size());
  std::ranges::transform(candidates, times.begin(), time);
  return candidates[std::ranges::min_element(times) - times.begin()];
}

}  // namespace perwatt::nbody
