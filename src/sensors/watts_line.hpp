#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/units.hpp"

namespace perwatt {

/// A line of a meter's output that states a power.
struct WattsLine {
  /// What stands before the number, which tells "Instantaneous" from "Maximum".
  std::string label;
  Watts power;
};

/// Takes a bare number as watts, or else the line's one number that has a unit of power after it.
/// Any other line gives nothing, and so does a number with a comma in it, which is ambiguous.
[[nodiscard]] std::optional<WattsLine> parse_watts_line(std::string_view line);

}  // namespace perwatt
