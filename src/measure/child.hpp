#pragma once

#include "core/process.hpp"
#include "measure/signals.hpp"

namespace perwatt {

/// Runs a command to its end, without a measurement. One that cannot start ends as in a shell:
/// with 127 if it is not found, else 126.
[[nodiscard]] Run run_child(Launch launch, Signals& signals);

}  // namespace perwatt
