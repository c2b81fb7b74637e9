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

/// The stored field of a metric's rate. See results/json.hpp.
void rate_field(auto& field, std::optional<Metric>& metric) {
  field.added("metric", metric ? std::optional{metric->rate} : std::nullopt,
              [&](std::optional<double> rate) {
                if (rate) metric = Metric{*rate};
              });
}

/// The stored fields of a metric and of its yield, which are null without one.
void metric_fields(auto& field, std::optional<Metric>& metric, Seconds time,
                   std::optional<Joules> energy) {
  rate_field(field, metric);
  field.added("metric_unit", metric.value_or(Metric{}).unit, [&](const std::string& unit) {
    if (metric) metric->unit = unit;
  });
  std::optional<double> per_w, per_kwh;
  if (metric && energy > Joules{}) {
    per_w = metric->rate / (*energy / time).value;
    if (const Yield yield = yield_of(*metric, *energy / time); yield.is_per_kwh)
      per_kwh = yield.value;
  }
  field.derived("metric_per_w", per_w);
  field.derived("metric_per_kwh", per_kwh);
}

}  // namespace perwatt
