#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/host.hpp"

namespace perwatt {

/// What a batch system has granted to the job around this process, as its variables say.
struct Allocation {
  /// "slurm", "flux", "pbs" or "lsf"; empty outside a job.
  std::string scheduler;
  std::string id;
  std::string account;
  /// How often the job has been requeued.
  int restarts = 0;
  /// The list is empty if the batch system does not name the nodes.
  std::vector<std::string> nodes;
  int node_count = 1;
  /// How often the job's host file lists each node, which is once for each slot.
  std::map<std::string, int> slots;

  /// How many ranks one of the nodes was granted; 0 if that is not known.
  [[nodiscard]] int slots_of(long node) const;

  /// The place of a host among the `nodes`.
  [[nodiscard]] std::optional<long> index_of(const Host& host) const;
  /// Whether the host is known not to be one of the job's, as a login node under salloc is not.
  /// The other systems run a job's script on its first node, whatever they call that.
  [[nodiscard]] bool excludes(const Host& host) const {
    return scheduler == "slurm" && !nodes.empty() && !index_of(host);
  }
};

[[nodiscard]] const Allocation& allocation();

/// Whether a launcher or a batch system that uses this name means that host.
[[nodiscard]] bool is_name_of(const Host& host, const std::string& name);

}  // namespace perwatt
