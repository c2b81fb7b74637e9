#include "commands/nbody/initial_state.hpp"

#include <fmt/format.h>

#include <cmath>

#include "commands/nbody/snapshot_folder.hpp"
#include "workloads/nbody/checks.hpp"
#include "workloads/nbody/names.hpp"
#include "workloads/nbody/particle_table.hpp"
#include "workloads/nbody/spheres.hpp"

namespace perwatt::cli {
namespace {

constexpr long most_steps = 1L << 50;

}  // namespace

InitialState::InitialState(Arguments& arguments)
    : options_(arguments,
               "cpu, cuda, hip, sycl, kokkos, openmp or openacc (default: the GPU, else cpu)",
               "Particles in the sphere (default: 4096)") {
  arguments.choice("--model", {"plummer", "uniform"}, model_,
                   "The sphere to start from (default: plummer)");
  arguments.input("--input", "FILE", input_,
                  "Start from a table of mass, x, y, z, vx, vy, vz, or a snapshot's particles");
  arguments.input("--restart", "PATH", restart_, "Go on from a snapshot, or from a folder's last");
  arguments.choice("--integrator", names(nbody::Integrator{}), integrator_,
                   "Default: leapfrog. Hermite is in double precision, on cpu");
  arguments.number("--dt", "TIME", time_step_, "The step, or Hermite's longest (default: 1/128)");
  arguments.number("--time", "TIME", end_time_, "When to stop (default: 1)");
  arguments.integer("--steps", steps_, 1, most_steps, "Or the step at which to stop");
  arguments.number("--gravity", "G", gravity_, "In the table's units (default: 1)");
  arguments.number("--eta", "SHARE", eta_, "Hermite's accuracy (default: 0.1)");
  arguments.text("--output", "FOLDER", output_, "Keep HDF5 snapshots there");
  arguments.integer("--every", steps_between_, 1, most_steps,
                    "Steps between snapshots and checks (default: an eighth of all)");
}

nbody::Snapshot InitialState::snapshot(const Host& host, const Cluster& cluster) const {
  nbody::Snapshot start = restart_ ? resumed(host, cluster) : fresh(host, cluster);
  if (steps_between_ > 0) start.steps_between = steps_between_;
  return start;
}

std::optional<Path> InitialState::output_folder() const {
  if (output_ || !restart_) return output_;
  const Path file = snapshot_at(*restart_);
  return file.has_parent_path() ? file.parent_path() : ".";
}

nbody::Snapshot InitialState::resumed(const Host& host, const Cluster& cluster) const {
  if (options_.n > 0 || options_.softening || options_.precision || model_ || input_ ||
      integrator_ || time_step_ || gravity_ || eta_) {
    throw InputError(
        "--restart takes the particles, physics, integrator and precision from the "
        "snapshot. To change those, start a new run with --input SNAPSHOT.");
  }
  const Path file = snapshot_at(*restart_);
  nbody::Snapshot start = nbody::read_snapshot(file);
  start.options = options_.applied_to(start.options, cluster);
  nbody::require_room(std::ssize(start.state.particles), memory_budget(host));
  require_sound(start.state, start.options);
  start.last_step = last_step(start.options.time_step).value_or(start.last_step);
  if (start.last_step <= start.step) {
    throw InputError(
        fmt::format("{} is at step {} and time {} already. Give a later --time or --steps.",
                    file.string(), start.step, start.time()));
  }
  return start;
}

nbody::Snapshot InitialState::fresh(const Host& host, const Cluster& cluster) const {
  const bool is_snapshot = input_ && nbody::is_hdf5(*input_);
  const nbody::Snapshot earlier = is_snapshot ? nbody::read_snapshot(*input_) : nbody::Snapshot{};
  // A snapshot's physics stand unless the command line changes them.
  nbody::Options physics =
      is_snapshot ? earlier.options : nbody::Options{.softening = input_ ? 0 : sphere_softening};
  physics.gravity = gravity_.value_or(physics.gravity);
  physics.integrator = nbody::named<nbody::Integrator>(integrator_).value_or(physics.integrator);
  physics.time_step = time_step_.value_or(physics.time_step);
  physics.eta = eta_.value_or(physics.eta);
  const bool is_hermite = physics.integrator == nbody::Integrator::hermite;
  if (is_hermite) physics.precision = nbody::Precision::fp64;
  if (is_hermite && options_.precision == "single")
    throw InputError("Hermite's higher derivatives need double precision; leave out --precision.");
  if (!is_hermite && eta_) throw InputError("--eta is for --integrator hermite.");
  nbody::Snapshot start{.options = options_.applied_to(physics, cluster)};
  require_sound({}, start.options);
  if (input_) {
    if (options_.n > 0 || model_)
      throw InputError("--input gives the particles; leave out -n and --model.");
    start.state = is_snapshot ? nbody::State{earlier.state.particles} : table_state(start.options);
    if (!time_step_ || (!end_time_ && steps_ == 0))
      throw InputError(
          "Only you know your particles' time scale: give --dt, and --time or --steps.");
  } else {
    if (gravity_) throw InputError("The spheres are made for G = 1; --gravity is for --input.");
    const long n = options_.n > 0 ? options_.n : 4096;
    nbody::require_room(n, memory_budget(host));
    start.state.particles =
        (model_ == "uniform" ? nbody::uniform_sphere : nbody::plummer_sphere)(n, options_.seed);
  }
  start.last_step =
      last_step(physics.time_step)
          .value_or(std::lround(std::clamp(std::ceil(1 / physics.time_step), 1.0, 0x1p50)));
  start.steps_between = divide_up(start.last_step, 8);
  return start;
}

nbody::State InitialState::table_state(const nbody::Options& options) const {
  nbody::ParticleTable table = nbody::read_particle_table(*input_);
  nbody::State state{std::move(table.particles)};
  try {
    require_sound(state, options);
  } catch (const nbody::BadParticle& bad) {
    throw InputError(fmt::format(
        "{}, {}: {}", *input_,
        bad.other ? fmt::format("lines {} and {}", table.lines[bad.index], table.lines[*bad.other])
                  : fmt::format("line {}", table.lines[bad.index]),
        bad.what()));
  }
  return state;
}

std::optional<long> InitialState::last_step(double time_step) const {
  if (end_time_ && steps_ > 0) throw InputError("Give --time or --steps, not both.");
  if (!end_time_) return steps_ > 0 ? std::optional{steps_} : std::nullopt;
  // Without the allowance, 0.07 / 0.01 would be eight steps.
  const double steps = std::ceil(*end_time_ / time_step * (1 - 1e-12));
  if (steps < 1 || steps > most_steps)
    throw InputError(
        fmt::format("--time {} would be {} steps of {}.", *end_time_, steps, time_step));
  return std::lround(steps);
}

}  // namespace perwatt::cli
