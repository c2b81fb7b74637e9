#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sensors/sensor.hpp"

namespace perwatt {

/// Turns one kind of reading from one sensor, its counter or its power, into energy over time.
class EnergyTrack {
 public:
  enum class Kind { counter, power };

  /// Running totals. Time in gaps, where the energy is unknown, is left out of `covered`.
  struct Point {
    Seconds time;
    Seconds covered;
    Joules energy;
  };

  EnergyTrack(Kind kind, const SensorInfo& sensor);

  /// Times ascend from 0. `region_times` says how long each region has been open so far.
  /// A failed reading is skipped, and the next good one bridges it.
  void add(Seconds time, const Reading& reading, std::span<const Seconds> region_times,
           bool is_last = false);

  [[nodiscard]] const Point& total() const { return points_.back(); }
  /// How long a slow counter has been read without news since the total.
  [[nodiscard]] Seconds pending() const { return pending_; }
  /// Within each interval, a region gets the share of the energy that it has of the time.
  [[nodiscard]] Joules region_energy(std::size_t region) const;
  [[nodiscard]] Seconds mean_interval() const;

  /// A few thousand at most: a long run keeps every second, fourth, ... point.
  [[nodiscard]] const std::vector<Point>& points() const { return points_; }
  /// Mean power between two times; none within a gap.
  [[nodiscard]] std::optional<Watts> power_between(Seconds from, Seconds to) const;

  /// The longest time between readings that can miss no wrap, at the highest power seen so far.
  [[nodiscard]] Seconds safe_interval() const;

 private:
  [[nodiscard]] std::optional<Joules> energy_since_last(double value, Seconds elapsed) const;
  [[nodiscard]] bool is_steady() const;
  [[nodiscard]] Seconds longest_pause() const;
  void append(const Point& point);
  [[nodiscard]] Point interpolate(Seconds time) const;

  Kind kind_;
  Seconds update_period_;
  std::optional<Joules> range_;
  bool is_node_;
  int advances_ = 0;
  std::optional<double> last_value_;
  std::int64_t last_epoch_ = 0;
  Seconds pending_;
  Watts peak_power_;
  std::vector<Point> points_{Point{}};
  std::size_t intervals_ = 0;
  std::size_t intervals_per_point_ = 1;
  std::vector<Seconds> region_times_;
  std::vector<Joules> region_energies_;
};

}  // namespace perwatt
