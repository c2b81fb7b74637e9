#pragma once

#include "commands/nbody/options.hpp"
#include "workloads/nbody/snapshot.hpp"

namespace perwatt::cli {

/// The options of `nbody run` that say what is simulated, from where and for how long.
class InitialState {
 public:
  explicit InitialState(Arguments& arguments);

  /// Returns particles and options that have been checked. Unless it is a restart, the initial
  /// totals are still to be set.
  [[nodiscard]] nbody::Snapshot snapshot(const Host& host, const Cluster& cluster) const;

  [[nodiscard]] bool is_restart() const { return restart_.has_value(); }
  /// The folder of --output, or else the one that the run restarts from.
  [[nodiscard]] std::optional<Path> output_folder() const;
  [[nodiscard]] const WorkloadOptions& workload() const { return options_.workload; }

 private:
  [[nodiscard]] nbody::Snapshot resumed(const Host& host, const Cluster& cluster) const;
  [[nodiscard]] nbody::Snapshot fresh(const Host& host, const Cluster& cluster) const;
  [[nodiscard]] nbody::State table_state(const nbody::Options& options) const;
  [[nodiscard]] std::optional<long> last_step(double time_step) const;

  NbodyOptions options_;
  std::optional<std::string> model_, input_, restart_, output_, integrator_;
  std::optional<double> time_step_, end_time_, gravity_, eta_;
  long steps_ = 0;
  long steps_between_ = 0;
};

}  // namespace perwatt::cli
