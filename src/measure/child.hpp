#pragma once

#include "core/process.hpp"
#include "measure/signals.hpp"

namespace perwatt {

/// Runs a command to its end, without a measurement. One that cannot start ends as in a shell:
/// with 127 if it is not found, else 126. One that outlasts the `timeout` is killed, with all that
/// it started.
[[nodiscard]] Run run_child(Launch launch, Signals& signals, std::optional<Seconds> timeout = {});

}  // namespace perwatt
