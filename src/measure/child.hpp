#pragma once

#include <optional>

#include "core/process.hpp"
#include "measure/launcher_watch.hpp"
#include "measure/orphans.hpp"
#include "measure/signal_witness.hpp"
#include "measure/signals.hpp"

namespace perwatt {

/// One run of a command, which gets each signal once. Use it on the first thread.
class Child {
 public:
  /// Starts the command. `signals` must outlive the child.
  Child(Launch launch, Signals& signals);

  /// Waits for its end. One that cannot start ends as in a shell: with 127 if it is not found, else
  /// 126. One that outlasts the `timeout`, not counting suspensions, is killed with all that it
  /// started. The run has no measurement.
  [[nodiscard]] Run wait(std::optional<Seconds> timeout = {}, LauncherWatch* launchers = nullptr);

  /// After `wait`, records in the run what the command has left running.
  void note_orphans(Run& run) const;
  [[nodiscard]] const Orphans& orphans() const { return orphans_; }

 private:
  /// None if the timeout comes first.
  [[nodiscard]] std::optional<ExitStatus> supervise(std::optional<Seconds> timeout,
                                                    LauncherWatch* launchers);
  [[nodiscard]] std::optional<ExitStatus> poll_status();
  /// Accounts for the time since the last call, of which `pause` may have been spent waiting.
  void note_suspension(Seconds pause, bool has_taken_sigcont);
  void pass_on(const siginfo_t& signal);
  [[nodiscard]] ExitStatus end_hung();

  Signals& signals_;
  std::string program_;
  Orphans orphans_;
  Seconds start_ = now();
  Started started_;
  std::optional<SignalWitness> witness_;
  /// When the command, and perwatt, were last seen to be running.
  Seconds last_running_ = start_;
  bool is_stopped_ = false;
  Seconds suspended_;
};

/// Runs a command to its end, as Child::wait does.
[[nodiscard]] Run run_child(Launch launch, Signals& signals, std::optional<Seconds> timeout = {});

}  // namespace perwatt
