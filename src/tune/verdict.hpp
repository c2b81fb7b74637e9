#pragma once

#include <string>
#include <vector>

#include "tune/objective.hpp"
#include "tune/tuning.hpp"

namespace perwatt {

/// Two short sentences on a finished tuning: what to do, and why.
[[nodiscard]] std::string verdict_of(const Tuning& tuning, const Objective& objective);

/// What the verdict of a finished tuning leaves out, and could change the user's mind.
[[nodiscard]] std::vector<std::string> caveats_of(const Tuning& tuning);

}  // namespace perwatt
