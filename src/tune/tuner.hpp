#pragma once

#include "tune/plan.hpp"

namespace perwatt {

/// The one decision procedure. It searches, going on from the trials that `tuning` has, and then
/// tests the winner against the baseline in fresh runs: the best of several noisy runs looks better
/// than it is. It stops unfinished if the baseline fails.
void tune(const TuningPlan& plan, const TuningHooks& hooks, Tuning& tuning);

}  // namespace perwatt
