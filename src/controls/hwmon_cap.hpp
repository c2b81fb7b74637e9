#pragma once

#include "controls/knob.hpp"

namespace perwatt {

/// The power cap of a hwmon chip, as AMD's CPUs and GPUs have; none if it has no such file.
/// `saved` names the restorer and the device.
[[nodiscard]] std::optional<DeviceControl> hwmon_cap(const Host& host, const Path& chip,
                                                     const SavedState& saved);

void restore_hwmon_cap(const Host& host, const Path& chip, const SavedState& saved);

}  // namespace perwatt
