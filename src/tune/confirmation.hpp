#pragma once

#include "tune/optimizer.hpp"

namespace perwatt {

/// Runs the optimizer's recommendation and the baseline in turn until the answer is clear, moves on
/// to another setting if it proves too slow or fails, and sets the tuning's outcome, winner and
/// best. Settings by region are tested beside the best single setting, and must beat it. Returns
/// false if it was stopped.
[[nodiscard]] bool confirm(const TuningPlan& plan, const TuningHooks& hooks, Optimizer& optimizer,
                           Tuning& tuning);

}  // namespace perwatt
