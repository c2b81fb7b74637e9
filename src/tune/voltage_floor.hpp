#pragma once

#include <random>
#include <vector>

#include "tune/model.hpp"

namespace perwatt {

/// One posterior sample of the lowest voltage offset that works, which may rise with the clock.
class VoltageFloor {
 public:
  /// Draws floors that agree with the runs, by rejection. Without a voltage knob they allow all.
  [[nodiscard]] static std::vector<VoltageFloor> draw(const Space& space,
                                                      const std::vector<Observation>& observations,
                                                      std::size_t count, std::mt19937_64& random);

  [[nodiscard]] bool allows(std::size_t setting) const;

 private:
  const Axis* offset_ = nullptr;
  const Axis* clock_ = nullptr;
  double at_top_clock_ = 0;
  double slope_ = 0;
};

}  // namespace perwatt
