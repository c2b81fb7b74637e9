#pragma once

#include <string>

namespace perwatt {

/// Whether the stream is a terminal that takes escape sequences.
[[nodiscard]] bool is_capable_terminal(int descriptor);

/// With errors, warnings and the outcomes of checks in colour, if the stream is such a terminal
/// and NO_COLOR is unset or empty.
[[nodiscard]] std::string coloured_for(int descriptor, const std::string& text);

}  // namespace perwatt
