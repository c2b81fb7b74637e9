#pragma once

#include <optional>
#include <string>

#include "core/units.hpp"

namespace perwatt {

/// A program's own figure of merit: a rate, of which more is better.
struct Metric {
  double rate = 0;
  /// Such as "ns/day"; empty if it is not known.
  std::string unit;
};

/// The work done for the energy, at this mean power.
struct Yield {
  double value = 0;
  /// Such as "ns per kWh". Where the rate's unit names no time, the yield is the rate per watt.
  std::string unit;
  bool is_per_kwh = false;
};

/// The seconds in the time of a unit such as "ns/day"; none if it has no such time.
[[nodiscard]] std::optional<double> seconds_of_rate_unit(const std::string& unit);

[[nodiscard]] Yield yield_of(const Metric& metric, Watts power);

/// Its unit, or else "metric".
[[nodiscard]] std::string name_of(const Metric& metric);

}  // namespace perwatt
