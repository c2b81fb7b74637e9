#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/recording.hpp"

namespace perwatt {

/// The first and the last update each straddle an edge, so this many keep the error below 5%.
constexpr double updates_for_precision = 20;

/// Why a sensor's energy cannot be used.
struct SensorFault {
  /// A clause about the sensor, as in "its reading did not advance".
  std::string cause;
  /// A whole sentence.
  std::string remedy;

  [[nodiscard]] Unavailable of(const std::string& sensor) const {
    return {sensor + " is left out: " + cause + ".", remedy};
  }
};

[[nodiscard]] SensorFault impossible_reading(Watts power);

/// One sensor's energy and faults over a run, judged without the other sensors.
class SensorSummary {
 public:
  SensorSummary(const SensorInfo& sensor, const SensorLog& log, Seconds span);

  /// The counter, unless only the power readings account for the run.
  [[nodiscard]] const EnergyTrack& track() const;
  [[nodiscard]] bool has_only_power() const { return &track() == &log_.power; }
  /// Whether it gave only power, and the same value each time.
  [[nodiscard]] bool has_never_changed() const;
  [[nodiscard]] std::optional<Joules> energy() const;
  /// Why there is no energy.
  [[nodiscard]] SensorFault fault() const;

  [[nodiscard]] SensorResult result() const;
  /// What a user should know if it is counted.
  [[nodiscard]] std::vector<std::string> warnings() const;

  const SensorInfo& info;

 private:
  [[nodiscard]] bool is_short() const;
  [[nodiscard]] bool is_whole(const EnergyTrack& candidate) const;
  [[nodiscard]] std::optional<Joules> integrated_energy() const;

  const SensorLog& log_;
  Seconds span_;
};

/// A power as these messages give it, such as "182 W" or "4.29 MW".
[[nodiscard]] std::string rough_power(Watts power);

}  // namespace perwatt
