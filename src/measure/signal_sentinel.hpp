#pragma once

#include <sys/types.h>

#include <csignal>
#include <vector>

#include "core/file.hpp"
#include "core/units.hpp"

namespace perwatt {

/// Tells whether the command has already received a signal that perwatt got.
///
/// A terminal, mpirun and some of Slurm's ways of tracking a job signal many processes at once,
/// while `kill` and Slurm's other ways signal perwatt alone. The signal does not say which it was.
/// The sentinel is an idle process with the command's parent, process group and cgroup, whose PID
/// nobody knows. So a signal that reaches it has reached the command too, and any other is
/// forwarded, about 50 ms late.
class SignalSentinel {
 public:
  /// The command must have started, and the `signals` must be blocked.
  SignalSentinel(pid_t command, const sigset_t& signals);
  SignalSentinel(const SignalSentinel&) = delete;
  SignalSentinel& operator=(const SignalSentinel&) = delete;
  ~SignalSentinel();

  [[nodiscard]] pid_t process() const { return process_; }

  /// Moves the sentinel along, if the command has left its process group.
  void follow_command();

  /// Waits briefly for the signal to reach the sentinel, since a sender signals processes in turn.
  [[nodiscard]] bool has_seen(const siginfo_t& signal);

 private:
  struct Delivery {
    int signal = 0;
    pid_t sender = 0;
    Seconds time;
  };

  [[noreturn]] static void watch(int reports, const sigset_t& signals);
  void collect(int timeout_ms);

  pid_t command_;
  pid_t commands_group_;
  pid_t process_ = -1;
  File reports_;
  std::vector<Delivery> deliveries_;
};

}  // namespace perwatt
