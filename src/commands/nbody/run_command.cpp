#include <fmt/format.h>

#include "commands/nbody/initial_state.hpp"
#include "commands/nbody/snapshot_folder.hpp"
#include "core/index.hpp"
#include "core/registry.hpp"
#include "report/terminal/progress.hpp"
#include "workloads/nbody/names.hpp"
#include "workloads/nbody/reference.hpp"
#include "workloads/nbody/simulation.hpp"
#include "workloads/nbody/units.hpp"

namespace perwatt::cli {
namespace {

using nbody::Force, nbody::Snapshot, nbody::Totals;

/// How well a run has conserved its totals, at one of its checks. The errors are |E − E₀| / |E₀|
/// and |P − P₀| / Σ m |v|.
Json conservation(const Snapshot& snapshot, const Totals& now) {
  const Totals& initial = snapshot.initial;
  const double energy = now.kinetic_energy + now.potential_energy;
  const double before = initial.kinetic_energy + initial.potential_energy;
  // A system that is barely bound has next to no energy to compare with.
  const double scale = std::max(std::abs(before), -0.01 * initial.potential_energy);
  const auto share = [](double change, double size) { return change == 0 ? 0 : change / size; };
  const double momentum_change = nbody::norm(nbody::operator-(now.momentum, initial.momentum));
  return {{"step", snapshot.step},
          {"time", snapshot.time()},
          {"energy", energy},
          {"energy_error", share(std::abs(energy - before), scale)},
          {"momentum_error",
           share(momentum_change, std::max(now.momentum_scale, initial.momentum_scale))}};
}

/// Takes a simulation to its last step, pausing for the checks and the snapshots.
class Integration {
 public:
  Integration(const InitialState& start, const Host& host, const Cluster& cluster)
      : snapshot_(start.snapshot(host, cluster)),
        is_restart_(start.is_restart()),
        progress_(cluster.is_first()) {
    // No rank may still be looking for the last snapshot when the first writes another.
    const auto folder = start.output_folder();
    cluster.world().barrier();
    simulation_ = start_on(host, snapshot_.state, snapshot_.options);
    if (folder && cluster.is_first())
      folder_.emplace(*folder, snapshot_.step + (is_restart_ ? 1 : 0));
    folder_name_ = folder.value_or("");
  }

  void run(Harness& harness) {
    const nbody::Options& options = snapshot_.options;
    const long n = std::ssize(snapshot_.state.particles);
    double median_error = 0;
    Workload workload = force_workload(simulation_->method(), options, n, false, median_error);
    workload.suspects = "single precision, and try --precision double; then the hardware";
    workload.prepare = [&] { progress_.begin(fmt::format("Integrating {} particles", n)); };
    workload.execute = [&] {
      return integrate() / (static_cast<double>(n) * static_cast<double>(n));
    };
    workload.error = [&] {
      const nbody::ForceError error =
          nbody::Reference{snapshot_.state.particles, options}.error_of(forces_, true);
      median_error = error.median;
      return error.worst;
    };
    const Measurement whole = harness.run(workload).measurement;
    harness.body().update(Json{{"mode", "run"},
                               {"integrator", name_of(options.integrator)},
                               {"time_step", options.time_step},
                               {"run_time_s", whole.time},
                               {"run_energy_j", whole.energy},
                               {"energy_error", history_.back()["energy_error"]},
                               {"worst_energy_error", snapshot_.worst_energy_error},
                               {"momentum_error", history_.back()["momentum_error"]},
                               {"snapshot_folder", text_or_null(folder_name_)},
                               {"snapshots", snapshots_},
                               {"history", history_}});
  }

 private:
  /// Returns the number of interactions.
  double integrate() {
    const double before = simulation_->interactions();
    const long first = snapshot_.step, between = std::max(snapshot_.steps_between, 1L);
    const long stride = divide_up(snapshot_.last_step - first, 200);
    check_and_save(!is_restart_);
    for (long& step = snapshot_.step; step < snapshot_.last_step;) {
      const long next_check = std::min(round_up(step + 1, between), snapshot_.last_step);
      const long steps = std::min(next_check - step, stride);
      simulation_->advance(steps);
      step += steps;
      progress_.update(static_cast<double>(step - first) /
                       static_cast<double>(snapshot_.last_step - first));
      if (step == next_check) check_and_save(true);
    }
    return simulation_->interactions() - before;
  }

  void check_and_save(bool is_new) {
    forces_ = simulation_->forces();
    snapshot_.state = simulation_->state();
    const Totals now = sum_totals(snapshot_.state.particles, forces_);
    if (snapshot_.step == 0) snapshot_.initial = now;
    history_.push_back(conservation(snapshot_, now));
    snapshot_.worst_energy_error =
        std::max(snapshot_.worst_energy_error, history_.back()["energy_error"].get<double>());
    if (!folder_ || !is_new) return;
    folder_->write(snapshot_, forces_);
    ++snapshots_;
  }

  Snapshot snapshot_;
  bool is_restart_;
  ProgressLine progress_;
  std::optional<SnapshotFolder> folder_;
  std::unique_ptr<nbody::Simulation> simulation_;
  std::vector<Force> forces_;
  std::string folder_name_;
  long snapshots_ = 0;
  std::vector<Json> history_;
};

ExitStatus run_simulation(const InitialState& start, const Context& context) {
  return start.workload().run("nbody", context, [&](Harness& harness) {
    Integration{start, harness.host(), harness.cluster()}.run(harness);
    harness.end_case();
  });
}

const Registration<Command> nbody_run_command{
    {.name = "nbody run",
     .summary = "Simulate gravitating particles, with snapshots and restarts",
     .examples =
         "  perwatt nbody run -n 16384 --time 2 --output sphere\n"
         "  perwatt nbody run --restart sphere --time 4\n"
         "  perwatt nbody run --input planets.csv --integrator hermite --dt 0.125 --time 100\n"
         "  mpirun -n 4 perwatt nbody run -n 262144 --model uniform",
     .declare = declare<InitialState, run_simulation>}};

}  // namespace
}  // namespace perwatt::cli
