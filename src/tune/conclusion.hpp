#pragma once

#include "tune/contest.hpp"

namespace perwatt {

// `single` and `by_region` are the candidates of each kind that were tested last, if any was.

/// Sorts the fresh runs so far into the result, with settings by region as the winner if there are
/// any.
void record_fresh_runs(const Contest& contest, std::optional<std::size_t> single,
                       std::optional<std::size_t> by_region, Confirmation& confirmation);

/// Sets the tuning's outcome, winner, best and confirmation, once there will be no more runs.
void conclude_confirmation(const Contest& contest, std::optional<std::size_t> single,
                           std::optional<std::size_t> by_region, Tuning& tuning);

}  // namespace perwatt
