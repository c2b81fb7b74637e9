#include "report/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace perwatt {
namespace {

std::string with_prefix(double value, const char* unit, int least_step, int largest_step) {
  constexpr const char* prefixes[] = {"p", "n", "µ", "m", "", "k", "M", "G"};
  const double steps = !std::isnormal(value) ? 0 : std::floor(std::log10(std::abs(value)) / 3);
  const int step = static_cast<int>(std::clamp<double>(steps, least_step, largest_step));
  return fmt::format("{} {}{}", figure(value / std::pow(1000, step)), prefixes[step + 4], unit);
}

}  // namespace

std::string figure(double number) {
  if (number == 0 || !std::isfinite(number)) return fmt::format("{:g}", number);
  const int magnitude = static_cast<int>(std::floor(std::log10(std::abs(number))));
  return fmt::format("{:.{}f}", number, std::max(3 - magnitude, 0));
}

std::string figure(Seconds time) {
  return time.value >= 10'000 ? figure(time.value / 3600) + " h"
                              : with_prefix(time.value, "s", -3, 0);
}

std::string figure(Joules energy) { return with_prefix(energy.value, "J", -4, 3); }
std::string figure(Watts power) { return with_prefix(power.value, "W", -2, 2); }

std::string rough_time(Seconds time) {
  if (time.value <= 99) return fmt::format("{:.0f} s", std::ceil(time.value));
  const long minutes = std::lround(time.value / 60);
  return minutes < 100 ? fmt::format("{} min", minutes)
                       : fmt::format("{} h {:02} min", minutes / 60, minutes % 60);
}

}  // namespace perwatt
