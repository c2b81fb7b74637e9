#pragma once

#include <vector>

#include "measure/energy_track.hpp"
#include "measure/region_channel.hpp"
#include "results/measurement.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {

/// Collects samples from a set of sensors and makes a Measurement of them. It has no thread.
class Recorder {
 public:
  using Clock = Seconds (*)();

  /// Takes the first sample. `regions` may be null.
  Recorder(SensorSet& sensors, RegionChannel* regions, Clock clock = now);

  /// Reads the sensors that are due.
  void sample();
  /// How long to wait for the next sample, when one takes `cost` of CPU time.
  [[nodiscard]] Seconds interval(Seconds cost) const;

  /// Takes the last sample. The span that is measured ended at `end`, on the clock.
  [[nodiscard]] Measurement finish(Seconds end);

 private:
  struct Channel {
    Sensor* sensor;
    EnergyTrack counter;
    EnergyTrack power;
    Seconds start;
    Seconds last_read;

    /// The counter, unless only the power readings account for the run.
    [[nodiscard]] const EnergyTrack& track() const;
    [[nodiscard]] bool accounts_for_run(const EnergyTrack& candidate) const;
  };

  void read(Channel& channel, bool is_last);
  [[nodiscard]] static SensorResult conclude(const Channel& channel, Measurement& result);
  void add_total(Measurement& result) const;
  void add_regions(Measurement& result) const;
  void add_trace(Measurement& result) const;

  SensorSet& sensors_;
  RegionChannel* regions_;
  Clock clock_;
  std::vector<Channel> channels_;
  Seconds start_;
};

}  // namespace perwatt
