#pragma once

#include <map>
#include <optional>
#include <string>

namespace perwatt {

/// This process's place among those that a launcher started together.
struct Rank {
  /// This is unset if the launcher does not number its processes.
  std::optional<int> number;
  /// The number of ranks in the launch, or 0 if the launcher does not say.
  int job_ranks = 0;
  std::optional<int> node_ranks;
  /// Without `job_ranks` this is the size of the allocation, which the launch need not fill.
  std::optional<int> job_nodes;
  /// A key that is the same on every node of this launch, and differs between launches.
  std::string job_key;
  /// The clock that srun was asked for, if srun started the rank.
  std::optional<std::string> cpu_freq;

  [[nodiscard]] bool may_have_peers() const { return job_ranks != 1; }
};

/// Reads the variables of Open MPI, MPICH, PALS, Flux or Slurm. MPI itself is never called, since
/// it belongs to the application. A batch script or an interactive shell is not a rank.
[[nodiscard]] const std::optional<Rank>& own_rank();

/// Variables to give a child of a rank, so that it does not take itself for a rank.
[[nodiscard]] std::map<std::string, std::string> variables_of_no_rank();

}  // namespace perwatt
