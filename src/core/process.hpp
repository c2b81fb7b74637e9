#pragma once

#include <sys/types.h>

#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/file.hpp"
#include "core/user.hpp"

namespace perwatt {

/// How to start a program.
struct Launch {
  std::vector<std::string> command;
  /// Added to the environment of the `user` who ran sudo, or else to this process's.
  std::map<std::string, std::string> environment;
  std::optional<User> user = invoking_user();
  std::optional<Path> folder;
  int input = 0;
  int output = 1;
  int errors = 2;
  /// Blocked signals; none by default.
  sigset_t mask{};
  /// It starts with SIGCHLD ignored.
  bool ignores_children = false;
  /// In a session of its own, out of reach of the terminal and of a kill of our process group,
  /// and with no descriptor but those three.
  bool is_detached = false;
  /// Killed when the thread that starts it ends.
  bool dies_with_thread = false;
};

struct Started {
  pid_t process = -1;
  /// An errno value, if it did not start.
  int error = 0;
};

[[nodiscard]] Started start_process(Launch launch);

/// Waits for a child, and returns its exit status as a shell reports it.
int await_process(pid_t process);

/// This program's own file.
[[nodiscard]] Path own_program();

/// The ends to read from and to write to.
[[nodiscard]] std::pair<File, File> make_pipe();

/// Everything up to the end of a pipe.
[[nodiscard]] std::string drain(const File& pipe);

}  // namespace perwatt
