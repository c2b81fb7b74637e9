#pragma once

#include <string>
#include <vector>

#include "controls/knob.hpp"

namespace perwatt {

/// What this user's or root's journals hold for a device. A GPU's driver cannot show every lock,
/// and this tells one that perwatt has taken from one of the site's.
[[nodiscard]] std::vector<SavedState> journaled_states(const Host& host, const std::string& device);

}  // namespace perwatt
