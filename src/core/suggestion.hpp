#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perwatt {

/// Returns " Did you mean measure?" to end a message with, or nothing if no known word is close.
[[nodiscard]] std::string did_you_mean(std::string_view word,
                                       const std::vector<std::string>& known);

}  // namespace perwatt
