#pragma once

#include "tune/adviser.hpp"

namespace perwatt {

/// Runs the adviser's favourite and the baseline in turn until the answer is clear, moves on to
/// another setting if the favourite proves too slow or fails, and sets the tuning's outcome, winner
/// and best. Settings by region take their turns beside the best single setting, and give way to it
/// if they are no better. False if it was stopped.
[[nodiscard]] bool confirm(const TuningPlan& plan, const TuningHooks& hooks, Adviser& adviser,
                           Tuning& tuning);

}  // namespace perwatt
