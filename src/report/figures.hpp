#pragma once

#include <string>

#include "core/units.hpp"

namespace perwatt {

/// Four significant digits, without an exponent.
[[nodiscard]] std::string figure(double number);

/// The same, with a prefix that suits the size: "12.50 ms", "1.204 kJ".
[[nodiscard]] std::string figure(Seconds time);
[[nodiscard]] std::string figure(Joules energy);
[[nodiscard]] std::string figure(Watts power);

/// A ratio as a signed change: 0.9 is "-10.0%".
[[nodiscard]] std::string percent_change(double ratio);

}  // namespace perwatt
