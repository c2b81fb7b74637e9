#include "results/metric.hpp"

#include "core/text.hpp"

namespace perwatt {

std::optional<double> seconds_of_rate_unit(const std::string& unit) {
  constexpr std::pair<const char*, double> times[] = {
      {"/s", 1},    {"/sec", 1},   {"/second", 1},  {"/min", 60},  {"/minute", 60},
      {"/h", 3600}, {"/hr", 3600}, {"/hour", 3600}, {"/d", 86400}, {"/day", 86400}};
  for (const auto& [suffix, seconds] : times) {
    if (lower_case(unit).ends_with(suffix)) return seconds;
  }
  return std::nullopt;
}

Yield yield_of(const Metric& metric, Watts power) {
  constexpr double joules_per_kwh = 3.6e6;
  const auto seconds = seconds_of_rate_unit(metric.unit);
  if (!seconds) return {metric.rate / power.value, name_of(metric) + " per W"};
  return {metric.rate / *seconds / power.value * joules_per_kwh,
          metric.unit.substr(0, metric.unit.rfind('/')) + " per kWh", true};
}

std::string name_of(const Metric& metric) { return metric.unit.empty() ? "metric" : metric.unit; }

}  // namespace perwatt
