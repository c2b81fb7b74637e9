#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>

#include "controls/cgroups.hpp"
#include "core/cpu_set.hpp"

namespace perwatt::helper {

/// What the kernel says of the process that the helper works for. None of it can be forged.
struct Caller {
  uid_t uid = 0;
  Cgroups cgroups;
  /// The CPUs of its cpuset, or of its Slurm job's.
  CpuSet cpus;
  /// Slurm has confined its job to a part of the node, which no other user can claim.
  bool are_cpus_reserved = false;
  /// The GPUs' device files that it may open, and those that only its cgroup would allow.
  std::set<std::string> gpu_files;
  std::set<std::string> denied_gpu_files;
};

/// Identifies the process that made the socket pair, if it is alive and this user's. This also
/// moves the helper into the caller's cgroups, which sudo's PAM modules may have taken it out of,
/// so that the drivers show the helper only the caller's GPUs.
[[nodiscard]] std::optional<Caller> caller_on(int socket, uid_t user);

}  // namespace perwatt::helper
