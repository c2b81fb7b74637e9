#pragma once

#include <sys/types.h>

#include "core/units.hpp"
#include "job/placement.hpp"

namespace perwatt {

/// Finds the launchers that a running command starts, as a script may, since their work is on nodes
/// that this perwatt does not see. It polls ever less often, and notices any launch that lasts a
/// twentieth of the time before it, or two seconds.
class LauncherWatch {
 public:
  /// `known` is what the command line shows. `host` must outlive the watch.
  LauncherWatch(const Host& host, WorkPlacement known)
      : host_(host), placement_(std::move(known)) {}

  /// Searches a process and its descendants, if that is due. Returns the time to the next search.
  Seconds poll(pid_t command);

  [[nodiscard]] const WorkPlacement& placement() const { return placement_; }

 private:
  void search(pid_t process);

  const Host& host_;
  WorkPlacement placement_;
  Seconds start_ = now();
  Seconds next_poll_ = start_;
};

}  // namespace perwatt
