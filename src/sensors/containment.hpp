#pragma once

#include <string>
#include <vector>

#include "sensors/sensor.hpp"

namespace perwatt {

/// For each sensor, why it stays out of the total, or "" if it is counted. No joule is counted
/// twice. A sensor that is not `usable` is replaced by those inside it, or by another interface.
[[nodiscard]] std::vector<std::string> exclusions(const std::vector<Sensor>& sensors,
                                                  const std::vector<bool>& usable);

/// Whether the energy that `inner` meters is a part of what `outer` meters.
[[nodiscard]] bool encloses(const SensorInfo& outer, const SensorInfo& inner);

/// Whether one of the `counted` sensors has the energy that this one has, or would have had.
[[nodiscard]] bool is_covered(const SensorInfo& sensor, const std::vector<SensorInfo>& counted);
[[nodiscard]] bool is_covered(const Absence& absence, const std::vector<SensorInfo>& counted);

/// What a total of these sensors covers, such as "2 CPU packages + DRAM".
[[nodiscard]] std::string describe_coverage(const std::vector<SensorInfo>& counted);
/// What such a total leaves out, such as "DRAM or the rest of the node", or "" if nothing.
[[nodiscard]] std::string describe_omissions(const std::vector<SensorInfo>& counted);

}  // namespace perwatt
