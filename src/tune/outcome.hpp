#pragma once

#include "tune/candidate_set.hpp"

namespace perwatt {

// `single` and `by_region` are the candidates of each kind that were tested last, if any was.

/// Files the fresh runs so far under the baseline, the winner and the others. If settings by region
/// were tested, they count as the winner.
void record_fresh_runs(const CandidateSet& candidates, std::optional<std::size_t> single,
                       std::optional<std::size_t> by_region, Confirmation& confirmation);

/// Sets the tuning's outcome, winner, best and confirmation, once there will be no more runs.
void set_outcome(const CandidateSet& candidates, std::optional<std::size_t> single,
                 std::optional<std::size_t> by_region, Tuning& tuning);

}  // namespace perwatt
