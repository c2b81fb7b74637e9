#include "sensors/watts_line.hpp"

#include <algorithm>
#include <cctype>

#include "core/parse.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

std::optional<Watts> with_unit(std::string_view text) {
  for (const auto& [unit, scale] :
       {std::pair{"W", 1.0}, {"Watt", 1.0}, {"Watts", 1.0}, {"kW", 1e3}}) {
    if (const auto number = number_before(text, unit)) return Watts{*number * scale};
  }
  // This unit is case-sensitive, since MW would be megawatts.
  const auto milliwatts = text.ends_with("mW") ? number_before(text, "mW") : std::nullopt;
  return milliwatts ? std::optional{Watts{*milliwatts / 1000}} : std::nullopt;
}

}  // namespace

std::optional<WattsLine> parse_watts_line(std::string_view line) {
  if (const auto bare = parse_number(line); bare >= 0) return WattsLine{"", {*bare}};
  std::string spaced{line};
  std::ranges::replace_if(
      spaced, [](char c) { return std::string_view{"\t:=|;"}.find(c) != std::string_view::npos; },
      ' ');
  const auto words = split(spaced, ' ');
  std::optional<WattsLine> found;
  std::string label;
  for (std::size_t i = 0; i < words.size(); ++i) {
    auto power = with_unit(words[i]);
    if (!power && i + 1 < words.size() && parse_number(words[i]))
      power = with_unit(words[i] + words[i + 1]);
    if (power && (found || *power < Watts{})) return std::nullopt;
    if (power) found = {label, *power};
    // Time stamps and other figures change from line to line, so they are no part of the label.
    if (std::isalpha(static_cast<unsigned char>(words[i][0])) != 0) label += words[i] + " ";
  }
  return found;
}

}  // namespace perwatt
