#include "workloads/nbody/checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "workloads/nbody/units.hpp"

namespace perwatt::nbody {
namespace {

/// Within this, no product that Units or the energy forms can overflow or vanish.
constexpr double largest_value = 1e60;

bool is_moderate(double value) { return value >= 1 / largest_value && value <= largest_value; }

void require_sound(const Options& options) {
  const auto require = [](bool holds, const char* name, double value) {
    if (!holds) throw InputError(fmt::format("{} cannot be {}.", name, value));
  };
  require(options.softening == 0 || is_moderate(options.softening), "The softening",
          options.softening);
  require(is_moderate(options.gravity), "The constant of gravity", options.gravity);
  require(is_moderate(options.time_step), "The time step", options.time_step);
  require(options.eta >= 1e-4 && options.eta <= 1, "Hermite's eta, which is from 0.0001 to 1,",
          options.eta);
}

void require_sound(const Particle& particle, std::size_t index) {
  const auto refuse = [&](const char* fault) {
    throw BadParticle(fmt::format("Particle {} has {}.", index, fault), index);
  };
  if (!std::isfinite(particle.mass) || !is_finite(particle.position) ||
      !is_finite(particle.velocity))
    refuse("a value that is not a finite number");
  if (particle.mass < 0) refuse("a negative mass");
  if (std::max({particle.mass, norm(particle.position), norm(particle.velocity)}) > largest_value)
    refuse("a value above 1e60; use larger units");
}

/// Compares the positions as the kernels see them, since rounding can bring two together.
void require_apart(const std::vector<Particle>& particles, const Options& options) {
  const bool rounds =
      options.precision == Precision::fp32 && options.integrator != Integrator::hermite;
  const double per_length = 1 / Units{particles, options}.unit(1, 0);
  std::vector<std::pair<Vector, std::size_t>> places;
  places.reserve(particles.size());
  for (const Particle& particle : particles) {
    Vector place = particle.position * per_length;
    for (double& x : place) x = rounds ? static_cast<float>(x) : x;
    places.emplace_back(place, places.size());
  }
  std::ranges::sort(places);
  for (std::size_t i = 1; i < places.size(); ++i) {
    const std::size_t a = places[i - 1].second, b = places[i].second;
    if (places[i - 1].first != places[i].first) continue;
    throw BadParticle(
        fmt::format(
            "Particles {} and {} are at the same place{}, and without softening their force "
            "is infinite. Move one, or give a softening.",
            a, b, particles[a].position == particles[b].position ? "" : " in single precision"),
        a, b);
  }
}

}  // namespace

void require_room(Index particles, const MemoryBudget& memory) {
  constexpr double bytes_each = 600;  // At the worst, while a snapshot is written.
  const double needed = bytes_each * static_cast<double>(particles);
  if (particles < 1 || particles > most_particles)
    throw InputError(fmt::format("{} particles: there can be 1 to {}.", particles, most_particles));
  if (needed > memory.available) {
    throw InputError(fmt::format("{} particles need {:.3g} GB, but {} leaves {:.3g} GB.", particles,
                                 needed / 1e9, memory.bound_by, memory.available / 1e9));
  }
}

void require_sound(const State& state, const Options& options) {
  require_sound(options);
  for (std::size_t i = 0; i < state.particles.size(); ++i) require_sound(state.particles[i], i);
  if (options.softening == 0) require_apart(state.particles, options);
  const auto is_sound = [&](const HermiteMemory& memory) {
    return is_finite(memory.acceleration) && is_finite(memory.jerk) && memory.time_step > 0 &&
           memory.time_step <= options.time_step;
  };
  if (!state.hermite.empty() && (state.hermite.size() != state.particles.size() ||
                                 !std::ranges::all_of(state.hermite, is_sound)))
    throw InputError("Hermite's state does not belong to these particles and this time step.");
}

void require_finite(std::span<const Particle> particles) {
  for (std::size_t i = 0; i < particles.size(); ++i) {
    if (is_finite(particles[i].position) && is_finite(particles[i].velocity)) continue;
    throw Error(
        fmt::format("The position or velocity of particle {} is no longer finite. Use a "
                    "shorter time step, more softening or double precision.",
                    i));
  }
}

}  // namespace perwatt::nbody
