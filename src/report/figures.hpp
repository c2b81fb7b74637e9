#pragma once

#include <string>

#include "core/units.hpp"

namespace perwatt {

/// Four significant digits, without an exponent.
[[nodiscard]] std::string figure(double number);

/// The same, with a prefix that suits the size: "12.50 ms", "1.204 kJ", "12.00 h".
[[nodiscard]] std::string figure(Seconds time);
[[nodiscard]] std::string figure(Joules energy);
[[nodiscard]] std::string figure(Watts power);

/// For a time that is still to come: "40 s", "12 min", "2 h 05 min".
[[nodiscard]] std::string rough_time(Seconds time);

}  // namespace perwatt
