#include "tune/monotone_bounds.hpp"

#include <algorithm>
#include <cmath>

namespace perwatt {
namespace {

/// Whether no knob of `lower` exceeds that of `upper`, and their unmodelled parameters agree.
bool lies_below(const Space& space, std::size_t lower, std::size_t upper) {
  return std::ranges::all_of(space.axes, [&](const Axis& axis) {
    return axis.effect == Effect::unmodelled ? axis.values[lower] == axis.values[upper]
                                             : axis.values[lower] <= axis.values[upper];
  });
}

}  // namespace

bool is_safe_to_run(const Space& space, const std::vector<Observation>& observations,
                    std::size_t setting) {
  const auto has_failed = [&](const Observation& run) {
    return run.setting == setting && run.has_failed;
  };
  const Axis* offset = space.find_axis(Effect::voltage_offset);
  const bool is_undervolted = offset != nullptr && offset->values[setting] < offset->values[0];
  const auto is_harsher = [&](const Observation& run) {
    return !run.has_failed && std::ranges::all_of(space.axes, [&](const Axis& axis) {
      const double theirs = axis.values[run.setting];
      if (axis.effect == Effect::unmodelled) return theirs == axis.values[setting];
      if (axis.effect == Effect::voltage_offset) return theirs <= axis.values[setting];
      return !is_undervolted || theirs >= axis.values[setting];
    });
  };
  return std::ranges::none_of(observations, has_failed) &&
         std::ranges::any_of(observations, is_harsher);
}

bool is_bounded_by_runs(const Space& space, const std::vector<Observation>& observations,
                        const Goal& goal, std::size_t setting) {
  const auto own = std::ranges::find(observations, setting, &Observation::setting);
  double time = HUGE_VAL;
  double power = HUGE_VAL;
  for (const Observation& run : observations) {
    if (run.has_failed || (own != observations.end() && &run != &*own)) continue;
    if (lies_below(space, run.setting, setting)) time = std::min(time, run.time);
    if (lies_below(space, setting, run.setting) && run.energy)
      power = std::min(power, *run.energy / run.time);
  }
  const Observation& baseline = observations[0];
  return time <= baseline.time * (1 + goal.max_slowdown.value_or(HUGE_VAL)) &&
         goal.objective.cost(time, time * power) <=
             goal.objective.cost(baseline.time, baseline.energy.value_or(0));
}

}  // namespace perwatt
