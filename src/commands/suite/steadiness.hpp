#pragma once

#include <vector>

#include "core/units.hpp"

namespace perwatt {

/// Tells when temperatures have stopped moving: over the last `window`, the mean of each differs by
/// less than half a degree between the window's halves.
class Steadiness {
 public:
  explicit Steadiness(Seconds window) : window_(window) {}

  /// `time` counts from the start of the load. A sensor that does not answer is NaN.
  void add(Seconds time, std::vector<double> celsius);
  /// Never without a sensor that answers.
  [[nodiscard]] bool is_steady() const;

 private:
  struct Sample {
    Seconds time;
    std::vector<double> celsius;
  };

  Seconds window_;
  std::vector<Sample> samples_;
};

}  // namespace perwatt
