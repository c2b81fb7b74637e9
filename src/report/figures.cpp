#include "report/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace perwatt {
namespace {

std::string with_prefix(double value, const char* unit, int largest_step) {
  constexpr const char* prefixes[] = {"µ", "m", "", "k", "M", "G"};
  const double steps = value == 0 ? 0 : std::floor(std::log10(std::abs(value)) / 3);
  const int step = std::clamp(static_cast<int>(steps), -2, largest_step);
  return fmt::format("{} {}{}", figure(value / std::pow(1000, step)), prefixes[step + 2], unit);
}

}  // namespace

std::string figure(double number) {
  if (number == 0 || !std::isfinite(number)) return fmt::format("{:g}", number);
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(number))));
  return fmt::format("{:.{}f}", number, std::max(3 - magnitude, 0));
}

std::string figure(Seconds time) { return with_prefix(time.value, "s", 0); }
std::string figure(Joules energy) { return with_prefix(energy.value, "J", 3); }
std::string figure(Watts power) { return with_prefix(power.value, "W", 2); }

std::string percent_change(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

}  // namespace perwatt
