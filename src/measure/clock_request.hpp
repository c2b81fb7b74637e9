#pragma once

#include <optional>
#include <string>

#include "core/host.hpp"
#include "job/reach.hpp"
#include "results/measurement.hpp"

namespace perwatt {

/// Why the CPUs did not run at the clock that `srun --cpu-freq` asked for; none if they did, or if
/// it asked for none. Slurm takes that option as a request, and drops it without a word. That srun
/// may have started this process, or be within the command.
[[nodiscard]] std::optional<std::string> why_slurms_clock_failed(const Host& host,
                                                                 const Reach& reach,
                                                                 const Measurement& measurement);

}  // namespace perwatt
