#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>

#include "core/cpu_set.hpp"

namespace perwatt {

// These read both versions of cgroups, mounted where systemd mounts them.

/// A process's folder in each hierarchy, keyed by the controllers, which are "" in cgroup v2.
using Cgroups = std::map<std::string, Path>;

/// The map is empty if the process has ended.
[[nodiscard]] Cgroups cgroups_of(pid_t process);

/// Moves this process into all of them, which takes root. False if that fails.
[[nodiscard]] bool join_cgroups(const Cgroups& wanted);

/// Moves this process into init's cgroups, where it is not killed or frozen along with a job.
[[nodiscard]] bool leave_jobs_cgroups();

/// The cpuset folder of the Slurm job that the process belongs to, if it belongs to one. A folder
/// that a user has made is none, whatever its name.
[[nodiscard]] std::optional<Path> batch_job_cgroup(pid_t process);

/// The CPUs that the kernel lets the process's Slurm job use, or without one the process itself.
/// Unlike an affinity mask, a user cannot widen them. Empty if they cannot be read.
[[nodiscard]] CpuSet cpuset_of(pid_t process);

}  // namespace perwatt
