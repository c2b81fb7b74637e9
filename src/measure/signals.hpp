#pragma once

#include <csignal>
#include <optional>

#include "results/measurement.hpp"

namespace perwatt {

/// Blocks the signals that would end perwatt, for the rest of its life, so that it can forward them
/// to the command and then clean up. Create it before any thread.
class Signals {
 public:
  Signals();

  /// The mask that a command should start with.
  [[nodiscard]] const sigset_t& original_mask() const { return original_mask_; }
  /// Whether a command should start with SIGCHLD ignored, as perwatt did.
  [[nodiscard]] bool ignored_children() const { return ignored_children_; }
  [[nodiscard]] const sigset_t& held() const { return held_; }

  /// The next signal, SIGCHLD included; none if it does not come in time.
  [[nodiscard]] std::optional<siginfo_t> next(Seconds timeout);

  /// The first request to stop (SIGINT, SIGTERM, SIGHUP or SIGQUIT), if one has come.
  [[nodiscard]] std::optional<int> interruption();

 private:
  sigset_t held_{};
  sigset_t original_mask_{};
  bool ignored_children_ = false;
  std::optional<int> interruption_;
};

/// Ends perwatt as the command ended: by the same signal, so that a shell loop stops at Ctrl-C.
[[noreturn]] void exit_like(ExitStatus exit_status);

[[nodiscard]] constexpr ExitStatus killed_by(int signal) { return {128 + signal, signal}; }

}  // namespace perwatt
