#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace perwatt {

// What /proc says of running processes. For one that has ended, each answer is empty.

/// The short name that `ps` shows.
[[nodiscard]] std::string process_name(pid_t process);

[[nodiscard]] std::vector<std::string> process_arguments(pid_t process);

/// The NAME=VALUE entries with which it was started.
[[nodiscard]] std::vector<std::string> process_environment(pid_t process);

/// Of this process, its parent first.
[[nodiscard]] std::vector<pid_t> ancestors();

/// Those of one thread. Orphans are adopted by the first thread, whose number is the process's.
[[nodiscard]] std::vector<pid_t> children_of_thread(pid_t process, pid_t thread);
[[nodiscard]] std::vector<pid_t> children_of(pid_t process);

/// Whether one of its threads is running, or is waiting only for a CPU.
[[nodiscard]] bool is_runnable(pid_t process);

}  // namespace perwatt
