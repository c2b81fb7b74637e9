#pragma once

#include <optional>
#include <string>

#include "core/units.hpp"

namespace perwatt {

// Asks the batch system for what the job's variables leave out. Each query loads the cluster's one
// controller, so it is made at most once, and never by every rank. It times out in seconds.

/// When the job started and when it must end, by the wall clock.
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
