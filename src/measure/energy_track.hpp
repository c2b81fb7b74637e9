#pragma once

#include <optional>
#include <span>
#include <vector>

#include "sensors/sensor.hpp"

namespace perwatt {

/// No node draws this much, so a sensor that says so has reset, jumped or broken.
constexpr Watts implausible_power{20'000};

/// Integrates one kind of reading from one sensor into energy over time:
///
///   counter:  E = Σ (cᵢ − cᵢ₋₁) mod range
///   power:    E = Σ (Pᵢ + Pᵢ₋₁) / 2 · Δtᵢ
///   region:   Eᵣ = Σ Eᵢ · (time that r was open in interval i) / Δtᵢ
///
/// An interval is a gap, whose energy is unknown and never guessed, if the counter reset, jumped,
/// stalled or could have wrapped twice, or if the power readings are implausible or far apart.
class EnergyTrack {
 public:
  enum class Kind { counter, power };

  /// Running totals. Time in gaps, where the energy is unknown, is left out of `covered`.
  struct Point {
    Seconds time;
    Seconds covered;
    Joules energy;
  };

  /// A stretch of time in which the power reading never changed.
  struct Plateau {
    Seconds start;
    Seconds end;
    Watts power;

    [[nodiscard]] Seconds length() const { return end - start; }
  };

  /// Readings of a power that no node draws. Their time is a gap.
  struct Excess {
    Seconds time;
    Watts latest;
  };

  EnergyTrack(Kind kind, const SensorInfo& sensor);

  /// Times ascend from 0. `region_times` says how long each region has been open so far.
  /// A failed reading is skipped, and the next good one bridges it.
  void add(Seconds time, const Reading& reading, std::span<const Seconds> region_times,
           bool is_last = false);

  [[nodiscard]] const Point& total() const { return points_.back(); }
  /// The time since the last point in which a slow counter has been read but has not changed.
  [[nodiscard]] Seconds pending() const { return pending_; }
  [[nodiscard]] Joules region_energy(std::size_t region) const;
  [[nodiscard]] Seconds mean_interval() const;
  [[nodiscard]] const Plateau& longest_plateau() const { return longest_plateau_; }
  [[nodiscard]] const Excess& excess() const { return excess_; }

  /// There are a few thousand at most, since a long run keeps only every 2ⁿ-th point.
  [[nodiscard]] const std::vector<Point>& points() const { return points_; }
  /// Mean power between two times; none within a gap.
  [[nodiscard]] std::optional<Watts> power_between(Seconds from, Seconds to) const;

  /// The longest time between readings that can miss no wrap, at the highest power seen so far.
  [[nodiscard]] Seconds safe_interval() const;

 private:
  [[nodiscard]] std::optional<Joules> energy_since_last(double value, Seconds elapsed) const;
  void note_power(Seconds time, Watts power);
  void add_to_regions(std::span<const Seconds> region_times, Seconds elapsed,
                      std::optional<Joules> energy);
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
  Plateau plateau_;
  Plateau longest_plateau_;
  Excess excess_;
  std::vector<Point> points_{Point{}};
  std::size_t intervals_ = 0;
  std::size_t intervals_per_point_ = 1;
  std::vector<Seconds> region_times_;
  std::vector<Joules> region_energies_;
};

}  // namespace perwatt
