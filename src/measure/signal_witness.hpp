#pragma once

#include <sys/types.h>

#include <csignal>
#include <vector>

#include "core/file.hpp"
#include "core/units.hpp"

namespace perwatt {

/// Tells whether the command has had a signal that perwatt got.
///
/// A terminal, mpirun and some of Slurm's ways of tracking a job signal many processes at once,
/// while `kill` and Slurm's other ways signal perwatt alone. The signal does not say which it was.
/// The witness is an idle process beside the command, with the same parent, process group and
/// cgroup, whose number nobody knows: what reaches it has reached the command too.
class SignalWitness {
 public:
  /// The command must have started, and the `signals` must be blocked.
  SignalWitness(pid_t command, const sigset_t& signals);
  SignalWitness(const SignalWitness&) = delete;
  SignalWitness& operator=(const SignalWitness&) = delete;
  ~SignalWitness();

  [[nodiscard]] pid_t process() const { return process_; }

  /// Moves the witness, if the command has left its process group.
  void follow_command();

  /// Waits briefly, since a sender takes its processes one after another.
  [[nodiscard]] bool has_seen(const siginfo_t& signal);

 private:
  struct Sighting {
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
  std::vector<Sighting> sightings_;
};

}  // namespace perwatt
