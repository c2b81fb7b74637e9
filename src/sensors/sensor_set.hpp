#pragma once

#include "sensors/sensor.hpp"

namespace perwatt {

/// The sensors of every source. A source that fails becomes an absence.
/// Throws InputError if a name to ignore matches nothing.
[[nodiscard]] SensorSet open_sensors(const Host& host, const SensorOptions& options = {});

/// Turns each sensor whose counter stands still into an absence. Takes a few update periods.
void drop_frozen_sensors(SensorSet& set);

/// The sensors that make up the total when all are working.
[[nodiscard]] std::vector<SensorInfo> counted_sensors(const SensorSet& set);

/// For a set with no counted sensor: the absence that the user can best act on.
[[nodiscard]] Unavailable why_no_meter(const SensorSet& set);

}  // namespace perwatt
