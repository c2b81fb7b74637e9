#pragma once

#include <map>

#include "measure/signals.hpp"
#include "results/document.hpp"

namespace perwatt {

using Variables = std::map<std::string, std::string>;

/// Thrown to unwind, and so to put the knobs back, once a signal has asked perwatt to stop.
struct Interrupted {
  int signal = 0;
};

/// Sleeps for a moment. Throws Interrupted.
void pause_unless_interrupted(Signals& signals);

/// Another perwatt, which runs a command of its own outside any MPI job. A crash or a hang there
/// costs that result alone.
class Subcommand {
 public:
  Subcommand(std::vector<std::string> words, Variables variables, Seconds timeout);
  Subcommand(const Subcommand&) = delete;
  Subcommand& operator=(const Subcommand&) = delete;
  /// Kills the process if it is still running.
  ~Subcommand();

  /// Returns at once.
  [[nodiscard]] bool has_ended();

  /// Once it has ended, this says why it failed. It is empty if it succeeded.
  [[nodiscard]] const std::string& failure() const { return failure_; }
  [[nodiscard]] const Json& result() const { return result_; }

 private:
  void conclude(int status);

  Path folder_;
  Seconds deadline_;
  pid_t process_ = -1;
  std::string failure_;
  Json result_;
};

}  // namespace perwatt
