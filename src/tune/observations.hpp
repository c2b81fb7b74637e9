#pragma once

#include <vector>

#include "tune/plan.hpp"

namespace perwatt {

/// Converts trials to the model's observations, which are per unit of work.
[[nodiscard]] std::vector<Observation> observations_of(const Space& space,
                                                       const std::vector<Trial>& trials);

/// The search's `trials` and the `fresh` runs, with one of the baseline's first. Runs that their
/// repeats show to be outliers are left out. So are, where there are more than the model can take,
/// the least promising trials and the oldest fresh runs.
[[nodiscard]] std::vector<Observation> modelled_observations(const TuningPlan& plan,
                                                             const std::vector<Trial>& trials,
                                                             const std::vector<Trial>& fresh);

}  // namespace perwatt
