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

const Unit megahertz{.symbol = "MHz",
                     .parse = parse_clock,
                     .format = format_clock,
                     .example = "a number with its unit, as in 2.1GHz or 800MHz",
                     .round = 100};
const Unit watts{.symbol = "W",
                 .parse = parse_power,
                 .format = [](double value) { return fmt::format("{:.7g}W", value); },
                 .example = "a number with its unit, as in 250W",
                 .round = 5};
const Unit millivolts{.symbol = "mV",
                      .parse = parse_voltage,
                      .format = [](double value) { return fmt::format("{:.7g}mV", value); },
                      .example = "a whole number with its unit, as in -50mV"};
const Unit on_or_off{.parse = parse_switch,
                     .format = [](double value) { return std::string{value != 0 ? "on" : "off"}; },
                     .example = "on or off"};

}  // namespace perwatt
