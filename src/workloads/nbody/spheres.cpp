#include "workloads/nbody/spheres.hpp"

#include <numbers>
#include <random>

#include "workloads/nbody/units.hpp"

namespace perwatt::nbody {
namespace {

using std::numbers::pi;

/// The standard's distributions differ between libraries, and its engines do not.
class Draws {
 public:
  explicit Draws(std::uint64_t seed) : bits_(seed) {}

  /// Returns a number strictly between 0 and 1.
  double uniform() { return (static_cast<double>(bits_() >> 12) + 0.5) * 0x1p-52; }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * pi * uniform());
  }

  Vector direction() {
    const double z = 2 * uniform() - 1, angle = 2 * pi * uniform(), ring = std::sqrt(1 - z * z);
    return {ring * std::cos(angle), ring * std::sin(angle), z};
  }

 private:
  std::mt19937_64 bits_;
};

template <class Draw>
std::vector<Particle> centred(Index count, std::uint64_t seed, Draw draw) {
  Draws draws{seed};
  std::vector<Particle> particles(count, {.mass = 1 / static_cast<double>(count)});
  Particle centre;
  for (Particle& particle : particles) {
    draw(draws, particle);
    centre.position = centre.position + particle.position * particle.mass;
    centre.velocity = centre.velocity + particle.velocity * particle.mass;
  }
  for (Particle& particle : particles) {
    particle.position = particle.position - centre.position;
    particle.velocity = particle.velocity - centre.velocity;
  }
  return particles;
}

}  // namespace

std::vector<Particle> plummer_sphere(Index count, std::uint64_t seed) {
  constexpr double scale_radius = 3 * pi / 16;
  return centred(count, seed, [](Draws& draws, Particle& particle) {
    const double radius = 1 / std::sqrt(std::pow(0.999 * draws.uniform(), -2.0 / 3) - 1);
    // The speed, as a share q of that of escape, has the density q² (1 − q²)^(7/2) < 0.1.
    double q = draws.uniform();
    while (0.1 * draws.uniform() > q * q * std::pow(1 - q * q, 3.5)) q = draws.uniform();
    const double escape = std::sqrt(2 / (scale_radius * std::hypot(1, radius)));
    particle.position = draws.direction() * (scale_radius * radius);
    particle.velocity = draws.direction() * (q * escape);
  });
}

std::vector<Particle> uniform_sphere(Index count, std::uint64_t seed) {
  constexpr double kinetic_energy = 0.2 * 3 / 5;
  return centred(count, seed, [](Draws& draws, Particle& particle) {
    const double radius = std::cbrt(draws.uniform());
    particle.position = draws.direction() * radius;
    for (double& v : particle.velocity) v = draws.normal() * std::sqrt(2 * kinetic_energy / 3);
  });
}

std::vector<Particle> unequal_sphere(Index count, std::uint64_t seed) {
  std::vector<Particle> particles = plummer_sphere(count, seed);
  Draws draws{~seed};
  for (Particle& particle : particles) particle.mass *= 0.5 + draws.uniform();
  return particles;
}

}  // namespace perwatt::nbody
