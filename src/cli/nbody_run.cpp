#include <fmt/format.h>

#include "cli/nbody_start.hpp"
#include "cli/output.hpp"
#include "cli/snapshot_folder.hpp"
#include "core/index.hpp"
#include "core/registry.hpp"
#include "harness/harness.hpp"
#include "report/progress.hpp"
#include "report/terminal_text.hpp"
#include "workloads/nbody/names.hpp"
#include "workloads/nbody/reference.hpp"
#include "workloads/nbody/simulation.hpp"
#include "workloads/nbody/units.hpp"

namespace perwatt::cli {
namespace {

using nbody::Force, nbody::Snapshot, nbody::Totals;

Conservation conservation(const Snapshot& snapshot, const Totals& now) {
  const Totals& initial = snapshot.initial;
  const double energy = now.kinetic_energy + now.potential_energy;
  const double before = initial.kinetic_energy + initial.potential_energy;
  // A system that is barely bound has next to no energy to compare with.
  const double scale = std::max(std::abs(before), -0.01 * initial.potential_energy);
  const auto share = [](double change, double size) { return change == 0 ? 0 : change / size; };
  return {snapshot.step, snapshot.time(), energy, share(std::abs(energy - before), scale),
          share(nbody::norm(nbody::operator-(now.momentum, initial.momentum)),
                std::max(now.momentum_scale, initial.momentum_scale))};
}

/// Takes a simulation to its last step, pausing for the checks and the snapshots.
class Journey {
 public:
  Journey(const NbodyStart& start, const Host& host, const Cluster& cluster)
      : snapshot_(start.snapshot(host, cluster)),
        is_restart_(start.is_restart()),
        progress_(cluster.is_first()) {
    // No rank may still be looking for the last snapshot when the first writes another.
    const auto folder = start.output_folder();
    cluster.world().barrier();
    simulation_ = start_on(host, snapshot_.state, snapshot_.options);
    if (folder && cluster.is_first())
      folder_.emplace(*folder, snapshot_.step + (is_restart_ ? 1 : 0));
    run_ = {
        describe(simulation_->method(), snapshot_.options, std::ssize(snapshot_.state.particles)),
        name_of(snapshot_.options.integrator), snapshot_.options.time_step};
    run_.folder = folder.value_or("");
  }

  NbodyRun run(const Cluster& cluster) {
    const nbody::Options& options = snapshot_.options;
    const Workload workload{
        .backend = simulation_->method().backend,
        .flops = flops_per_evaluation(run_.forces.interactions(), run_.forces.evaluated_pairs,
                                      options.integrator, false),
        .prepare = [&] { progress_.begin(fmt::format("Integrating {} particles", run_.forces.n)); },
        .execute = [&] { return integrate(); },
        .error =
            [&] {
              const nbody::ForceError error =
                  nbody::Reference{snapshot_.state.particles, options}.error_of(forces_, true);
              run_.forces.median_force_error = error.median;
              return error.worst;
            },
        .error_limit = nbody::error_limit(options.precision)};
    run_.forces.workload = run_workload(workload, cluster, 1);
    run_.worst_energy_error = snapshot_.worst_energy_error;
    return run_;
  }

 private:
  /// Returns the work done, in evaluations of all forces.
  double integrate() {
    const double before = simulation_->interactions();
    const long first = snapshot_.step, between = std::max(snapshot_.steps_between, 1L);
    const long stride = divide_up(snapshot_.last_step - first, 200);
    pause(!is_restart_);
    for (long& step = snapshot_.step; step < snapshot_.last_step;) {
      const long next_pause = std::min(round_up(step + 1, between), snapshot_.last_step);
      const long steps = std::min(next_pause - step, stride);
      simulation_->advance(steps);
      step += steps;
      progress_.update(static_cast<double>(step - first) /
                       static_cast<double>(snapshot_.last_step - first));
      if (step == next_pause) pause(true);
    }
    return (simulation_->interactions() - before) / run_.forces.interactions();
  }

  void pause(bool is_new) {
    forces_ = simulation_->forces();
    snapshot_.state = simulation_->state();
    const Totals now = sum_totals(snapshot_.state.particles, forces_);
    if (snapshot_.step == 0) snapshot_.initial = now;
    run_.history.push_back(conservation(snapshot_, now));
    snapshot_.worst_energy_error =
        std::max(snapshot_.worst_energy_error, run_.history.back().energy_error);
    if (!folder_ || !is_new) return;
    folder_->write(snapshot_, forces_);
    ++run_.snapshots;
  }

  Snapshot snapshot_;
  bool is_restart_;
  ProgressLine progress_;
  std::optional<SnapshotFolder> folder_;
  std::unique_ptr<nbody::Simulation> simulation_;
  std::vector<Force> forces_;
  NbodyRun run_;
};

class NbodyRunCommand {
 public:
  explicit NbodyRunCommand(Arguments& arguments) : start_(arguments) {}

  [[nodiscard]] ExitStatus run(const Context& context) const {
    return start_.workload().run(context, [&](const Context& own, const Cluster& cluster) {
      const ResultFile file{own};
      const NbodyRun result = Journey{start_, own.host, cluster}.run(cluster);
      const bool is_right = result.forces.workload.verified;
      if (cluster.is_first()) report(result, own.host, file);
      return ExitStatus{is_right ? 0 : 1};
    });
  }

 private:
  static void report(const NbodyRun& result, const Host& host, const ResultFile& file) {
    print(simulation_notice(host) + terminal_text(result));
    std::vector<std::string> warnings = result.forces.workload.measurement.warnings;
    if (result.worst_energy_error > 0.01)
      warnings.emplace_back(
          "The energy changed by over 1%, so the orbits cannot be trusted. Use a shorter --dt, "
          "more softening, or Hermite; far from the origin, use --precision double.");
    tell(warning_lines(warnings));
    file.save(result);
    if (!result.forces.workload.verified)
      complain(
          "The last forces are wrong, so the run gets no score. Try --precision double; if that "
          "fails too, suspect the hardware.");
  }

  NbodyStart start_;
};

const Registration<Command> nbody_run_command{
    {.name = "nbody run",
     .summary = "Simulate gravitating particles, with snapshots and restarts",
     .examples =
         "  perwatt nbody run -n 16384 --time 2 --output sphere\n"
         "  perwatt nbody run --restart sphere --time 4\n"
         "  perwatt nbody run --input planets.csv --integrator hermite --dt 0.125 --time 100\n"
         "  mpirun -n 4 perwatt nbody run -n 262144 --model uniform",
     .declare = declare<NbodyRunCommand>}};

}  // namespace
}  // namespace perwatt::cli
