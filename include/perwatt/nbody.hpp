#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "perwatt/communicator.hpp"
#include "perwatt/errors.hpp"
#include "perwatt/export.h"

namespace perwatt::nbody {

using Vector = std::array<double, 3>;

struct Particle {
  double mass = 0;
  Vector position{};
  Vector velocity{};

  bool operator==(const Particle&) const = default;
};

struct Force {
  Vector acceleration{};
  /// The potential per unit mass, without the particle's own contribution.
  double potential = 0;
};

enum class Precision { fp32, fp64 };
/// Only the one-sided kernel repeats bit for bit.
enum class Kernel { fastest, one_sided, third_law };
enum class Integrator { leapfrog, hermite };

struct Options {
  /// This is Plummer softening: the potential of a mass is −G m / √(r² + softening²).
  double softening = 0;
  double gravity = 1;
  /// Hermite runs on the cpu back end, in FP64 whatever the `precision`.
  Integrator integrator = Integrator::leapfrog;
  /// For Hermite, the longest step; a particle's own is this over a power of two.
  double time_step = 1.0 / 128;
  /// Hermite's steps are this share of Aarseth's time scale.
  double eta = 0.1;
  Precision precision = Precision::fp32;
  Kernel kernel = Kernel::fastest;
  /// Empty means the GPU if there is one, and else the CPU.
  std::string backend;
  /// 0 means OMP_NUM_THREADS, or else every CPU that the process may use.
  int threads = 0;
  /// If set, every rank makes the same calls with the same arguments, and gets the same answers.
  Communicator* ranks = nullptr;
  /// Which of its node's GPUs this rank takes.
  int rank_on_node = 0;
};

/// What Hermite's scheme carries from step to step.
struct HermiteMemory {
  Vector acceleration{};
  Vector jerk{};
  double time_step = 0;
};

/// All that a simulation needs to go on as if it had never stopped.
struct State {
  std::vector<Particle> particles;
  /// This is empty at the start, and always for leapfrog.
  std::vector<HermiteMemory> hermite;
};

/// How the forces are computed, as timing on the device has decided.
struct Method {
  std::string backend;
  std::string device;
  bool is_gpu = false;
  Kernel kernel = Kernel::one_sided;
  int tile = 0;
  int targets_per_thread = 0;
  int unroll = 0;
  /// The threads in a GPU's block, or on the cpu back end those of the process.
  int threads = 0;
  /// The pairs in one evaluation of all forces: N², or about half of that with the third law.
  double evaluated_pairs = 0;
};

/// A particle that cannot be simulated. `other` is the one that it coincides with.
class PERWATT_API BadParticle : public InputError {
 public:
  BadParticle(const std::string& message, std::size_t which, std::optional<std::size_t> with = {})
      : InputError(message), index(which), other(with) {}

  std::size_t index;
  std::optional<std::size_t> other;
};

/// Particles that stay on their device between calls. Use it on the thread that started it.
class PERWATT_API Simulation {
 public:
  virtual ~Simulation() = default;

  virtual void advance(long steps) = 0;
  /// Throws Error if a close encounter has made a value infinite.
  [[nodiscard]] virtual State state() = 0;
  [[nodiscard]] virtual std::vector<Force> forces() = 0;
  [[nodiscard]] virtual Method method() const = 0;
  /// Returns targets times sources, over all evaluations of forces so far.
  [[nodiscard]] virtual double interactions() const = 0;
};

/// Any consistent units will do. Throws BadParticle, InputError for bad options or too little
/// memory, or Error if the back end is absent.
[[nodiscard]] PERWATT_API std::unique_ptr<Simulation> start(const State& state,
                                                            const Options& options = {});

struct Totals {
  double kinetic_energy = 0;
  double potential_energy = 0;
  Vector momentum{};
  /// Σ m |v|, against which a change of momentum is small or large.
  double momentum_scale = 0;
};

[[nodiscard]] PERWATT_API Totals totals(std::span<const Particle> particles,
                                        std::span<const Force> forces);

}  // namespace perwatt::nbody
