#pragma once

#include <sys/types.h>

#include <optional>

#include "core/cpu_set.hpp"

namespace perwatt {

// These read both versions of cgroups, mounted where systemd mounts them.

/// Moves this process into every cgroup of `process`, which takes root. False if that fails.
[[nodiscard]] bool join_cgroups_of(pid_t process);

/// The cpuset folder of the Slurm job that the process belongs to, if it belongs to one.
[[nodiscard]] std::optional<Path> batch_job_cgroup(pid_t process);

/// The CPUs that the kernel lets the process's Slurm job use, or without one the process itself.
/// Unlike an affinity mask, a user cannot widen them. Empty if they cannot be read.
[[nodiscard]] CpuSet cpuset_of(pid_t process);

}  // namespace perwatt
