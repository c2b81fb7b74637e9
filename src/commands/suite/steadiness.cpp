#include "commands/suite/steadiness.hpp"

#include <array>
#include <cmath>

#include "core/statistics.hpp"

namespace perwatt {

void Steadiness::add(Seconds time, std::vector<double> celsius) {
  samples_.push_back({time, std::move(celsius)});
  std::erase_if(samples_, [&](const Sample& sample) { return sample.time < time - window_; });
}

bool Steadiness::is_steady() const {
  if (samples_.empty() || samples_.back().time < window_) return false;
  const Seconds middle = samples_.back().time - window_ * 0.5;
  bool has_readings = false;
  for (std::size_t sensor = 0; sensor < samples_.back().celsius.size(); ++sensor) {
    std::array<std::vector<double>, 2> halves;
    for (const auto& [time, celsius] : samples_) {
      if (!std::isnan(celsius[sensor])) halves[time < middle ? 0 : 1].push_back(celsius[sensor]);
    }
    if (halves[0].empty() || halves[1].empty()) continue;
    if (std::abs(mean(halves[1]) - mean(halves[0])) >= 0.5) return false;
    has_readings = true;
  }
  return has_readings;
}

}  // namespace perwatt
