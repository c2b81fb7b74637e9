#include "tune/voltage_floor.hpp"

#include <algorithm>

namespace perwatt {

std::vector<VoltageFloor> VoltageFloor::draw(const Space& space,
                                             const std::vector<Observation>& observations,
                                             std::size_t count, std::mt19937_64& random) {
  constexpr int attempts = 200;
  std::vector<VoltageFloor> floors(count);
  const Axis* offset = space.find_axis(Effect::voltage_offset);
  if (offset == nullptr) return floors;
  const double span = offset->values[0] - offset->lowest;
  std::uniform_real_distribution<double> share;
  for (VoltageFloor& floor : floors) {
    floor.offset_ = offset;
    floor.clock_ = space.find_axis(Effect::core_clock, offset->device);
    // A failure may have another cause, so in the end a guess need only allow what passed.
    for (int attempt = 0; attempt < 2 * attempts; ++attempt) {
      floor.at_top_clock_ = offset->values[0] - 1.3 * span * share(random);
      floor.slope_ = span * std::max(2 * share(random) - 0.6, 0.0);
      const auto agrees = [&](const Observation& run) {
        return floor.allows(run.setting) != run.has_failed ||
               (run.has_failed && attempt >= attempts);
      };
      if (std::ranges::all_of(observations, agrees)) break;
    }
  }
  return floors;
}

bool VoltageFloor::allows(std::size_t setting) const {
  if (offset_ == nullptr) return true;
  const bool has_range = clock_ != nullptr && clock_->highest > clock_->lowest;
  const double below_top =
      has_range ? (clock_->highest - clock_->values[setting]) / (clock_->highest - clock_->lowest)
                : 0;
  return offset_->values[setting] >= at_top_clock_ - slope_ * below_top;
}

}  // namespace perwatt
