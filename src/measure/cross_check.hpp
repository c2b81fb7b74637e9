#pragma once

#include <optional>
#include <vector>

#include "measure/sensor_account.hpp"

namespace perwatt {

/// For each sensor of `set`, what keeps its energy out of any total. Besides those that gave no
/// figure, that is a meter of a node, module or Grace which is below its parts, stuck or too slow.
[[nodiscard]] std::vector<std::optional<SensorFault>> cross_check(
    const std::vector<SensorAccount>& accounts, const SensorSet& set, Seconds span);

/// Finds those faults that show within a moment, and turns their sensors into absences.
void drop_faulty_meters(SensorSet& set);

/// Turns into absences the meters of the node that cannot follow a change within a run.
void drop_slow_meters(SensorSet& set);

}  // namespace perwatt
