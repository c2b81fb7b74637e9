#pragma once

#include "tune/adviser.hpp"

namespace perwatt {

/// Runs the baseline and then the settings that are most worth a run, and adds them to the tuning's
/// trials. The adviser has learnt of them all in the end. False if it was stopped, or the baseline
/// failed.
[[nodiscard]] bool search(const TuningPlan& plan, const TuningHooks& hooks, Adviser& adviser,
                          Tuning& tuning);

/// Runs a plan, and gives the trial its place in the tuning's order of runs.
[[nodiscard]] std::optional<Trial> run_trial(const TuningHooks& hooks, const Plan& plan,
                                             double expected_ratio, Tuning& tuning);

}  // namespace perwatt
