#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/workload_result.hpp"

namespace perwatt {

/// One kernel on one back end.
struct NbodyResult {
  WorkloadResult workload;
  /// If set, only the back end's name means anything.
  std::optional<Unavailable> absence;
  std::string device;
  long n = 0;
  int ranks = 1;
  std::string precision;
  std::string kernel;
  bool potential = false;
  double softening = 0;
  int tile = 0;
  int targets_per_thread = 0;
  int unroll = 0;
  int threads = 0;
  double evaluated_pairs = 0;
  double flops_per_interaction = 0;
  double median_force_error = 0;
  /// Of the best one-sided rate in its table.
  std::optional<double> share_of_best;

  [[nodiscard]] double interactions() const {
    return static_cast<double>(n) * static_cast<double>(n);
  }
  [[nodiscard]] bool is_third_law() const { return kernel == "third-law"; }
  /// `amount` is of one evaluation. A wrong answer has no rate.
  [[nodiscard]] std::optional<double> per_second(double amount) const {
    return workload.verified ? std::optional{amount / workload.time().value} : std::nullopt;
  }
  /// The rate at which a one-sided kernel would have to work to be as fast.
  [[nodiscard]] std::optional<double> equivalent_gflops() const {
    return per_second(interactions() * flops_per_interaction / 1e9);
  }
  [[nodiscard]] std::optional<double> interactions_per_j() const {
    const auto energy = workload.energy();
    return workload.verified && energy ? std::optional{interactions() / energy->value}
                                       : std::nullopt;
  }
};

struct NbodyBench {
  std::vector<NbodyResult> results;
};

/// How well a run has kept what it should, at one of its pauses.
struct Conservation {
  long step = 0;
  double time = 0;
  double energy = 0;
  /// Relative to the energy at step 0.
  double energy_error = 0;
  /// |P − P₀| over Σ m |v|.
  double momentum_error = 0;
};

struct NbodyRun {
  /// Its measurement spans the whole run, and its batch is the work in evaluations of all forces.
  NbodyResult forces;
  std::string integrator;
  double time_step = 0;
  std::vector<Conservation> history;
  double worst_energy_error = 0;
  /// Empty if there are no snapshots.
  std::string folder;
  long snapshots = 0;
};

}  // namespace perwatt
