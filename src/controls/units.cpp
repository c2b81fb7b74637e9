#include "controls/units.hpp"

#include <fmt/format.h>
#include <strings.h>

#include <cmath>

#include "core/parse.hpp"

namespace perwatt {
namespace {

std::optional<double> parse_clock(std::string_view text) {
  const auto clock = parse_frequency(text);
  if (!clock || clock->value <= 0 || clock->value > 1e12) return std::nullopt;
  return std::round(clock->value / 1e3) / 1e3;
}

std::string format_clock(double value) {
  return value >= 1000 ? fmt::format("{:.7g}GHz", value / 1000) : fmt::format("{:.7g}MHz", value);
}

std::optional<double> parse_power(std::string_view text) {
  const auto kilowatts = number_before(text, "kW");
  const auto value = kilowatts ? *kilowatts * 1000 : number_before(text, "W");
  return value > 0 ? value : std::nullopt;
}

std::optional<double> parse_voltage(std::string_view text) {
  const auto value = number_before(text, "mV");
  return value && *value == std::round(*value) ? value : std::nullopt;
}

std::optional<double> parse_switch(std::string_view text) {
  for (const auto& [word, value] : {std::pair{"on", 1.0}, {"off", 0.0}, {"1", 1.0}, {"0", 0.0}}) {
    if (::strcasecmp(std::string{text}.c_str(), word) == 0) return value;
  }
  return std::nullopt;
}

}  // namespace

const Unit megahertz{parse_clock, format_clock, "a number with its unit, as in 2.1GHz or 800MHz",
                     100};
const Unit watts{parse_power, [](double value) { return fmt::format("{:.7g}W", value); },
                 "a number with its unit, as in 250W", 5};
const Unit millivolts{parse_voltage, [](double value) { return fmt::format("{:.7g}mV", value); },
                      "a whole number with its unit, as in -50mV", 1};
const Unit on_or_off{parse_switch,
                     [](double value) { return std::string{value != 0 ? "on" : "off"}; },
                     "on or off", 1};

}  // namespace perwatt
