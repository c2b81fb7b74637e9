#include "workloads/nbody/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "backends/cpu/thread_pool.hpp"
#include "backends/mpi/group.hpp"
#include "perwatt/regions.hpp"
#include "workloads/nbody/checks.hpp"
#include "workloads/nbody/cpu/simd_kernels.hpp"
#include "workloads/nbody/units.hpp"

namespace perwatt::nbody {
namespace {

/// Time within one longest step, so that block times are exact.
using Ticks = std::uint64_t;
constexpr Ticks longest_step = Ticks{1} << 52;

/// A particle in the kernels' units, at its own `time`.
struct Body {
  Vector position, velocity, acceleration, jerk;
  Ticks time = 0;
  Ticks step = longest_step;
};

class Hermite final : public Simulation {
 public:
  Hermite(const State& state, const Options& options, Device cpu)
      : cpu_(std::move(cpu)),
        pool_(cpu::thread_count(options.threads)),
        ranks_(options.ranks),
        units_(state.particles, options),
        eta_(options.eta),
        tick_(options.time_step / units_.unit(0, 1) / longest_step),
        padded_(round_up(std::ssize(state.particles), MovingSources::padding)),
        predicted_(7 * padded_) {
    for (const Particle& particle : state.particles) {
      total_mass_ += column(6)[bodies_.size()] = units_.mass(particle.mass);
      masses_.push_back(particle.mass);
      bodies_.push_back(
          {particle.position * units_.unit(-1, 0), particle.velocity * units_.unit(-1, 1)});
    }
    if (state.hermite.empty()) {
      begin();
    } else {
      resume(state.hermite);
    }
  }

  void advance(long steps) override {
    const Region region{"nbody.steps"};
    const double before = interactions_;
    for (long step = 0; step < steps; ++step) {
      while (advance_next_block() < longest_step) {
      }
      for (Body& body : bodies_) body.time = 0;
    }
    region.add_work(interactions_ - before);
  }

  State state() override {
    State state;
    for (const Body& body : bodies_) {
      state.particles.push_back({masses_[state.particles.size()], body.position * units_.unit(1, 0),
                                 body.velocity * units_.unit(1, -1)});
      state.hermite.push_back({body.acceleration * units_.unit(1, -2),
                               body.jerk * units_.unit(1, -3),
                               duration(body.step) * units_.unit(0, 1)});
    }
    require_finite(state.particles);
    return state;
  }

  std::vector<Force> forces() override {
    std::vector<Force> forces;
    for (const ForceAndJerk& force : evaluate_all())
      forces.push_back(
          {force.acceleration * units_.unit(1, -2), -force.depth * units_.unit(2, -2)});
    return forces;
  }

  [[nodiscard]] Method method() const override {
    return {.backend = "cpu",
            .device = cpu_.name,
            .targets_per_thread = 1,
            .unroll = 1,
            .threads = pool_.size(),
            .evaluated_pairs = std::pow(static_cast<double>(count()), 2)};
  }

  [[nodiscard]] double interactions() const override { return interactions_; }

 private:
  [[nodiscard]] Index count() const { return std::ssize(bodies_); }
  [[nodiscard]] double duration(Ticks ticks) const { return static_cast<double>(ticks) * tick_; }
  double* column(Index which) { return &predicted_[which * padded_]; }

  /// Aarseth's criterion needs a step behind it. The first is a small share of the times in which
  /// the force and its change could give a particle the speed of an orbit.
  void begin() {
    const auto forces = evaluate_all();
    for (Index i = 0; i < count(); ++i) {
      const auto& [a, j, depth] = forces[i];
      const double speed = std::sqrt(depth);
      bodies_[i].acceleration = a;
      bodies_[i].jerk = j;
      bodies_[i].step =
          step_within(eta_ / 16 * std::fmin(speed / norm(a), std::sqrt(speed / norm(j))), i);
    }
  }

  void resume(const std::vector<HermiteMemory>& memories) {
    for (Index i = 0; i < count(); ++i) {
      bodies_[i].acceleration = memories[i].acceleration * units_.unit(-1, 2);
      bodies_[i].jerk = memories[i].jerk * units_.unit(-1, 3);
      bodies_[i].step = step_within(memories[i].time_step / units_.unit(0, 1), i);
    }
  }

  /// NaN, from a particle that feels no force at all, means no limit.
  [[nodiscard]] Ticks step_within(double limit, Index particle) const {
    const double ticks = std::fmin(limit / tick_, longest_step);
    if (ticks >= 1) return std::bit_floor(static_cast<Ticks>(ticks));
    throw Error(
        fmt::format("Particle {} collides with another: its step would be under 2^-52 of "
                    "the longest. Give a softening.",
                    particle));
  }

  Ticks advance_next_block() {
    Ticks time = longest_step;
    for (const Body& body : bodies_) time = std::min(time, body.time + body.step);
    std::vector<Index> active;
    for (Index i = 0; i < count(); ++i) {
      if (bodies_[i].time + bodies_[i].step == time) active.push_back(i);
    }
    const auto forces = evaluate(active, time);
    for (std::size_t k = 0; k < active.size(); ++k) correct(active[k], forces[k]);
    return time;
  }

  void predict(Ticks time) {
    constexpr Index block = 4096;
    pool_.parallel_for(
        divide_up(count(), block),
        [&](Index item, int /*worker*/) {
          for (Index i = item * block; i < std::min(count(), (item + 1) * block); ++i) {
            const auto& [x, v, a, j, since, step] = bodies_[i];
            const double h = duration(time - since);
            const Vector position = x + (v + (a + j * (h / 3)) * (h / 2)) * h;
            const Vector velocity = v + (a + j * (h / 2)) * h;
            for (Index c = 0; c < 3; ++c) {
              column(c)[i] = position[c];
              column(3 + c)[i] = velocity[c];
            }
          }
        },
        count() > 4 * block);
  }

  std::vector<ForceAndJerk> evaluate(const std::vector<Index>& targets, Ticks time) {
    predict(time);
    const MovingSources sources{.position = {column(0), column(1), column(2)},
                                .velocity = {column(3), column(4), column(5)},
                                .mass = column(6),
                                .count = padded_,
                                .softening_squared = units_.softening_squared(Precision::fp64)};
    const Range own = ranks_.share_of(std::ssize(targets));
    std::vector<ForceAndJerk> forces(own.size());
    pool_.parallel_for(
        own.size(),
        [&](Index k, int /*worker*/) {
          forces[k] = kernels_.force_and_jerk(sources, targets[own.begin + k]);
        },
        own.size() * count() > 30'000);
    interactions_ += static_cast<double>(std::ssize(targets) * count());
    return ranks_.all_gather(std::move(forces));
  }

  std::vector<ForceAndJerk> evaluate_all() {
    std::vector<Index> all(count());
    std::iota(all.begin(), all.end(), 0);
    return evaluate(all, 0);
  }

  void correct(Index i, const ForceAndJerk& end) {
    auto& [x, v, a, j, time, step] = bodies_[i];
    const double h = duration(step);
    const Vector velocity = v + (a + end.acceleration) * (h / 2) + (j - end.jerk) * (h * h / 12);
    x = x + (v + velocity) * (h / 2) + (a - end.acceleration) * (h * h / 12);
    const Vector crackle =
        ((a - end.acceleration) * 12 + (j + end.jerk) * (6 * h)) * (1 / (h * h * h));
    const Vector snap = (end.jerk - j) * (1 / h) + crackle * (h / 2);
    v = velocity;
    a = end.acceleration;
    j = end.jerk;
    time += step;
    // Where the forces cancel, the derivatives are rounding noise; a trace of the terms' size
    // keeps that from shrinking the step without end.
    const double size = norm(a) + 1e-6 * end.depth * end.depth / total_mass_;
    const double limit = eta_ * std::sqrt((size * norm(snap) + std::pow(norm(j), 2)) /
                                          (norm(j) * norm(crackle) + std::pow(norm(snap), 2)));
    step = std::min(step_within(limit, i), time % (2 * step) == 0 ? 2 * step : step);
  }

  Device cpu_;
  cpu::ThreadPool pool_;
  Group ranks_;
  SimdKernels<double> kernels_ = simd_kernels<double>();
  Units units_;
  double eta_;
  double tick_;
  Index padded_;
  /// The predicted positions and velocities, and the masses, as seven columns.
  std::vector<double> predicted_;
  std::vector<Body> bodies_;
  std::vector<double> masses_;
  double total_mass_ = 0;
  double interactions_ = 0;
};

}  // namespace

std::unique_ptr<Simulation> make_hermite(const State& state, const Options& options,
                                         const Device& cpu) {
  return std::make_unique<Hermite>(state, options, cpu);
}

}  // namespace perwatt::nbody
