#pragma once

#include "sensors/sensor.hpp"

namespace perwatt {

/// Every sensor of every source, with those that would count a joule twice excluded from the
/// total. A source that fails becomes an absence.
[[nodiscard]] SensorSet open_sensors(const Host& host);

/// Turns each sensor whose counter stands still into an absence. Takes a few update periods.
void drop_frozen_sensors(SensorSet& set);

[[nodiscard]] bool has_counted_sensor(const SensorSet& set);

/// For a set with no counted sensor: the absence that the user can best act on.
[[nodiscard]] Unavailable why_no_meter(const SensorSet& set);

}  // namespace perwatt
