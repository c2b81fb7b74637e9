#pragma once

#include <sys/types.h>

#include "job/reach.hpp"

namespace perwatt {

/// Finds the launchers that a running command starts, as a script may, since their work is on
/// nodes that this perwatt does not see. It looks ever less often, and so notices any launch that
/// lasts a twentieth of the time before it, or two seconds.
class LauncherWatch {
 public:
  /// `known` is what the command line shows. `host` must outlive the watch.
  LauncherWatch(const Host& host, Reach known) : host_(host), reach_(std::move(known)) {}

  /// Looks among a process and its descendants, if that is due. Returns the time to the next look.
  Seconds look(pid_t command);

  [[nodiscard]] const Reach& reach() const { return reach_; }

 private:
  void search(pid_t process);

  const Host& host_;
  Reach reach_;
  Seconds start_ = now();
  Seconds next_look_ = start_;
};

}  // namespace perwatt
