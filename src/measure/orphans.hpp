#pragma once

#include <sys/types.h>

#include <vector>

#include "results/measurement.hpp"

namespace perwatt {

/// The processes that outlive their parents within a command. This process adopts them, and so
/// knows whether the command's work has really ended. Use it on the first thread.
class Orphans {
 public:
  /// Create it before the command starts.
  Orphans();

  /// Marks a child as perwatt's own, and so as no orphan.
  void disregard(pid_t child) { own_children_.push_back(child); }

  /// Reaps the orphans that have ended, and returns the others.
  std::vector<pid_t> running() const;

  /// Once the command has ended, waits a moment for those that are on their way out, and records
  /// the rest in the run.
  void note_in(Run& run, Seconds run_time) const;

  /// Waits for those that are not daemons, so that they do not disturb another run.
  void await_workers(Seconds timeout) const;

 private:
  std::vector<pid_t> own_children_;
};

}  // namespace perwatt
