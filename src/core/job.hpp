#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/cpu_set.hpp"
#include "core/file.hpp"

namespace perwatt {

/// What one process of a job has been given.
struct RankResources {
  CpuSet cpus;
  /// CUDA_VISIBLE_DEVICES and its like, where they are set.
  std::map<std::string, std::string> gpu_variables;
  /// The GPU device files that its cgroup lets it open.
  std::set<std::string> gpu_files;
  /// The name of the socket at which it offers the readings of its GPUs, if it does.
  std::string gpu_relay;

  /// The device files are looked for under `root`.
  static RankResources of_this_process(const Path& root);
};

/// A job's share of one node.
struct Job {
  /// There is one entry for each of the job's ranks on the node.
  std::vector<RankResources> rank_resources;
  /// The user has stated, with --whole-node, that nobody else is on the node.
  bool has_whole_node = false;
  /// All CPUs that the job was given there. Its ranks may be bound to fewer.
  CpuSet allocated_cpus;
  /// The ranks are a job step with only some of those CPUs, so other steps may run beside it.
  bool is_partial_step = false;
  /// The node is shared, and nothing keeps the ranks off the CPUs of other jobs.
  bool is_unconfined = false;
  /// The node is shared, and the batch system has not said which GPUs are the job's.
  bool may_share_gpus = false;
};

}  // namespace perwatt
