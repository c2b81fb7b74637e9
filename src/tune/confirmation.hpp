#pragma once

#include "tune/tuner.hpp"

namespace perwatt {

/// Runs the winner against the baseline, and sets the outcome and the best. A winner with phases
/// runs against the best single setting too, and gives way to it if it is no better.
/// False if it was stopped.
[[nodiscard]] bool confirm(const TuningPlan& plan, const TuningHooks& hooks, Tuning& tuning);

}  // namespace perwatt
