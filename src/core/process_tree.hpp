#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>
#include "core/file.hpp"

namespace perwatt {

// What /proc says of running processes. For one that has ended, each answer is empty.

/// The short name that `ps` shows.
[[nodiscard]] std::string process_name(pid_t process);

[[nodiscard]] std::vector<std::string> process_arguments(pid_t process);

/// The NAME=VALUE entries with which it was started.
[[nodiscard]] std::vector<std::string> process_environment(pid_t process);

/// The ancestors of this process, starting with its parent.
[[nodiscard]] std::vector<pid_t> ancestors();

/// The children of one thread. Orphans are adopted by the main thread, whose ID is the process's.
[[nodiscard]] std::vector<pid_t> children_of_thread(pid_t process, pid_t thread);
[[nodiscard]] std::vector<pid_t> children_of(pid_t process);

/// Parses a /proc/PID/cgroup file. The keys are the controllers of each hierarchy, which are "" for
/// cgroup v2, and the values are relative to that hierarchy's mount point.
[[nodiscard]] std::map<std::string, Path> read_cgroup_paths(const Path& file);

/// Whether one of its threads is running, or is waiting only for a CPU.
[[nodiscard]] bool is_runnable(pid_t process);

}  // namespace perwatt
