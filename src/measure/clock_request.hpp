#pragma once

#include <optional>
#include <string>

#include "core/host.hpp"
#include "job/placement.hpp"
#include "results/measurement.hpp"

namespace perwatt {

/// Explains why the CPUs did not run at the clock that `srun --cpu-freq` asked for, if they did
/// not. Slurm silently ignores that option where it cannot honour it. The srun may have started
/// this process, or be part of the command.
[[nodiscard]] std::optional<std::string> why_slurms_clock_failed(const Host& host,
                                                                 const WorkPlacement& placement,
                                                                 const Measurement& measurement);

}  // namespace perwatt
