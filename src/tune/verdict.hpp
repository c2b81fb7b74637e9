#pragma once

#include <string>

#include "results/tuning.hpp"
#include "tune/objective.hpp"

namespace perwatt {

/// One sentence on a finished tuning: which setting, what it saves and what it costs.
[[nodiscard]] std::string verdict_sentence(const Tuning& tuning, const Objective& objective);

}  // namespace perwatt
