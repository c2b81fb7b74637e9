#pragma once

#include <map>
#include <optional>
#include <string>

namespace perwatt {

/// This process's place among those that a launcher started together.
struct Rank {
  /// None if the launcher does not number its processes.
  std::optional<int> number;
  /// 0 if the launcher does not say.
  int job_ranks = 0;
  std::optional<int> node_ranks;
  /// Without `job_ranks` this is the size of the allocation, which the launch need not fill.
  std::optional<int> job_nodes;
  /// The same on every node of this launch, and for no other launch.
  std::string job_key;
  /// The clock that srun was asked for, if srun started the rank.
  std::optional<std::string> cpu_freq;

  [[nodiscard]] bool may_have_peers() const { return job_ranks != 1; }
};

/// From the variables of Open MPI, MPICH, PALS, Flux or Slurm alone, since MPI belongs to the
/// application. A batch script and an interactive shell are no ranks.
[[nodiscard]] const std::optional<Rank>& own_rank();

/// With these, a process that a rank starts does not take itself for one.
[[nodiscard]] std::map<std::string, std::string> variables_of_no_rank();

}  // namespace perwatt
