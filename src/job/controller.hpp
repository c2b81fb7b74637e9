#pragma once

#include <optional>
#include <string>

#include "core/units.hpp"

namespace perwatt {

// What a job's variables may leave out, and the batch system is then asked for. Each question
// loads the cluster's one controller, so it is put at most once, and never by every rank. An answer
// that takes over a few seconds counts as none.

/// By the wall clock.
struct JobTimes {
  std::optional<Seconds> start;
  std::optional<Seconds> end;
  /// The batch system says that the job may run for ever.
  bool is_unlimited = false;
};

[[nodiscard]] const JobTimes& job_times();

/// How many of a node's CPUs Slurm gives to jobs. The site may have reserved the others.
[[nodiscard]] std::optional<long> allocatable_cpus(const std::string& node);

}  // namespace perwatt
