#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sensors/sensor.hpp"

namespace perwatt {

/// Excludes from the total each sensor whose joules another one already has. Of two sensors for
/// one component, the first stays.
void exclude_overlaps(const std::vector<std::unique_ptr<Sensor>>& sensors);

/// What a total of these sensors covers, such as "2 CPU packages + DRAM".
[[nodiscard]] std::string describe_coverage(const std::vector<SensorInfo>& counted);

}  // namespace perwatt
