#pragma once

#include <vector>

#include "tune/plan.hpp"

namespace perwatt {

/// Whether a setting may be a candidate without a run of its own in the search. It must not have
/// failed, and some run must have passed with the same unmodelled parameters, no more voltage and,
/// if the voltage is lowered, no lower clock.
[[nodiscard]] bool is_safe_to_run(const Space& space, const std::vector<Observation>& observations,
                                  std::size_t setting);

/// Whether the runs alone, with no model, show that a setting keeps the limit and costs no more
/// than the baseline. One that was not run takes at most the time of a run below it, and at most
/// the power of a run above it. That holds wherever a cliff may lie between the two.
[[nodiscard]] bool is_bounded_by_runs(const Space& space,
                                      const std::vector<Observation>& observations,
                                      const Goal& goal, std::size_t setting);

}  // namespace perwatt
