#pragma once

#include <optional>
#include <vector>

#include "measure/sensor_summary.hpp"

namespace perwatt {

/// For each sensor of `set`, the fault that keeps its energy out of any total. A sensor may have
/// given no figure, or be a meter of a node, module or Grace that reads below its parts, is stuck
/// or is too slow.
[[nodiscard]] std::vector<std::optional<SensorFault>> cross_check(
    const std::vector<SensorSummary>& summaries, const SensorSet& set, Seconds span);

/// Finds those faults that show within a moment, and turns their sensors into absences.
void drop_faulty_meters(SensorSet& set);

/// Turns into absences the meters of the node that cannot follow a change within a run.
void drop_slow_meters(SensorSet& set);

}  // namespace perwatt
