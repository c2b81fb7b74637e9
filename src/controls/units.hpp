#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace perwatt {

/// How a knob's values are written. As numbers they are in MHz, W or mV, or 1 for on.
struct Unit {
  /// "MHz", "W" or "mV", and empty for a switch.
  std::string_view symbol;
  std::optional<double> (*parse)(std::string_view text);
  /// Text that `parse` reads back.
  std::string (*format)(double value);
  const char* example;
  /// Suggested values are multiples of this.
  double round = 1;
};

extern const Unit megahertz;
extern const Unit watts;
extern const Unit millivolts;
extern const Unit on_or_off;

}  // namespace perwatt
