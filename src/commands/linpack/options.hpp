#pragma once

#include "commands/hpl/hpl_dat.hpp"
#include "harness/workload_options.hpp"
#include "workloads/linpack/prediction.hpp"

namespace perwatt::cli {

/// The solves that one command asks for, and what they run on.
struct LinpackJob {
  OpenBackend backend;
  linpack::Resources resources;
  std::vector<linpack::Config> plans;
  std::optional<HplDat> hpl;
  /// The threads of this rank.
  int threads = 0;
  int runs = 1;
  /// A dry run may plan for more nodes and ranks than there are.
  int nodes = 1;
  int ranks_on_node = 1;
  linpack::Network network;

  /// The keys of a solve, whether it is run or only planned.
  [[nodiscard]] Json solve_fields(const linpack::Grid& grid, const Traffic& traffic) const;
};

class LinpackOptions {
 public:
  explicit LinpackOptions(Arguments& arguments);

  /// Throws InputError, on every rank, unless all its plans can run.
  [[nodiscard]] LinpackJob job(const Harness& harness) const;

  [[nodiscard]] const WorkloadOptions& workload() const { return workload_; }
  [[nodiscard]] bool is_dry_run() const { return is_dry_run_; }

 private:
  void refuse_contradictions() const;
  [[nodiscard]] std::optional<std::pair<int, int>> grid() const;
  [[nodiscard]] int choose_cluster(LinpackJob& job, const Cluster& cluster) const;
  [[nodiscard]] std::string implied_backend() const;
  void add_plans(LinpackJob& job, int ranks) const;

  WorkloadOptions workload_;
  long n_ = 0, block_size_ = 0, runs_ = 1, nodes_ = 0, ranks_per_node_ = 0;
  bool is_mixed_ = false, is_dry_run_ = false;
  std::optional<std::string> blas_, grid_, memory_, gpu_memory_, hpl_dat_, bandwidth_;
  std::optional<Seconds> latency_;
};

}  // namespace perwatt::cli
