#pragma once

#include <span>
#include <vector>

#include "measure/energy_track.hpp"
#include "results/measurement.hpp"

namespace perwatt {

/// Keeps the windows of highest power, which the means in a long run's trace would hide. A window
/// is a second, or the time between samples if that is longer.
class PeakTrack {
 public:
  [[nodiscard]] bool is_due(Seconds time) const { return time - last_time_ >= Seconds{1}; }
  /// Ends a window, given each sensor's running total.
  void add(Seconds time, std::span<const EnergyTrack::Point> totals);

  [[nodiscard]] std::size_t windows() const { return windows_; }
  /// The power of the counted sensors in the highest window of each stretch of the run.
  [[nodiscard]] std::vector<PowerPoint> peaks(const std::vector<SensorResult>& sensors) const;

 private:
  /// Which sensors count is known only at the end, so windows are ranked by the sum of all.
  struct Window {
    Seconds time;
    Watts sum;
    Trace::Series powers;
  };

  void keep(Window window);

  Seconds last_time_;
  std::vector<EnergyTrack::Point> last_totals_;
  Trace::Series last_powers_;
  std::vector<Window> highest_;
  std::size_t windows_ = 0;
  std::size_t windows_per_stretch_ = 1;
};

}  // namespace perwatt
