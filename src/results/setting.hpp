#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perwatt {

/// A value for one knob or user's parameter.
struct Choice {
  std::string name;
  /// As it goes on a command line, such as "2.1GHz".
  std::string text;
  /// In the unit of the results (MHz, W or mV), if the value is a number.
  std::optional<double> number;
  /// The knob is left alone, and the value only describes how it was found.
  bool as_found = false;

  bool operator==(const Choice&) const = default;
};

using Setting = std::vector<Choice>;

[[nodiscard]] const Choice* find_choice(const Setting& setting, std::string_view name);

/// Such as "cpu-clock=2.1GHz, threads=4"; knobs that are left alone are named "as found".
[[nodiscard]] std::string describe(const Setting& setting);

}  // namespace perwatt
