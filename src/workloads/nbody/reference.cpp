#include "workloads/nbody/reference.hpp"

#include <algorithm>
#include <limits>

#include "core/statistics.hpp"
#include "workloads/nbody/units.hpp"

namespace perwatt::nbody {
namespace {

/// Returns error / size, where 0 / 0 is no error and NaN is an infinite one.
double share(double error, double size) {
  return std::isnan(error) ? std::numeric_limits<double>::infinity()
         : error == 0      ? 0
                           : error / size;
}

}  // namespace

Reference::Reference(const std::vector<Particle>& particles, const Options& options) {
  const std::size_t n = particles.size();
  const std::size_t count = std::min(n, std::clamp<std::size_t>((1U << 25) / n, 128, 1024));
  for (const Particle& particle : particles) masses_.push_back(particle.mass);
  for (std::size_t s = 0; s < count; ++s) {
    // The sample includes the first and the last particle, where a fault in the padding would show.
    Sample sample{.index = count == 1 ? 0 : s * (n - 1) / (count - 1)};
    for (std::size_t j = 0; j < n; ++j) {
      if (j == sample.index) continue;
      const Vector d = particles[j].position - particles[sample.index].position;
      const double apart = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
      const double squared = apart + options.softening * options.softening;
      const double well = options.gravity * particles[j].mass / std::sqrt(squared);
      sample.force.acceleration = sample.force.acceleration + d * (well / squared);
      sample.force.potential -= well;
      sample.term_sizes += well / squared * std::sqrt(apart);
    }
    samples_.push_back(sample);
  }
}

ForceError Reference::error_of(const std::vector<Force>& forces, bool has_potential) const {
  Vector net{};
  double sizes = 0;
  for (std::size_t i = 0; i < forces.size(); ++i) {
    net = net + forces[i].acceleration * masses_[i];
    sizes += norm(forces[i].acceleration) * masses_[i];
  }
  double worst = share(norm(net), sizes);
  std::vector<double> relative;
  for (const auto& [index, exact, term_sizes] : samples_) {
    const double error = norm(forces[index].acceleration - exact.acceleration);
    relative.push_back(share(error, norm(exact.acceleration)));
    worst = std::max(worst, share(error, term_sizes));
    if (has_potential)
      worst = std::max(
          worst, share(std::abs(forces[index].potential - exact.potential), -exact.potential));
  }
  return {median(relative), worst};
}

}  // namespace perwatt::nbody
