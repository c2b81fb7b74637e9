#pragma once

#include "commands/suite/result.hpp"

namespace perwatt {

/// Fills in how each node stands out from the others, and the conclusion.
void conclude(Suite& suite);

}  // namespace perwatt
