#pragma once

#include <optional>
#include <vector>

#include "tune/objective.hpp"
#include "tune/paired_fit.hpp"
#include "tune/tuning.hpp"

namespace perwatt {

/// Compares the candidates by their fresh runs alone, without the model.
class PairedComparison {
 public:
  /// Each arm has the runs of one candidate, and the first those of the baseline, which are two or
  /// more. An arm may be empty, and no run has failed.
  PairedComparison(const std::vector<std::vector<Trial>>& arms, const Objective& objective);

  [[nodiscard]] LogRatio cost(std::size_t arm) const { return cost_.ratio(arm, 0); }
  /// The ratio of the times. Where runs have parts, it is that of the part that slows most.
  [[nodiscard]] LogRatio time(std::size_t arm, std::size_t to = 0) const;
  [[nodiscard]] Ratios ratios(std::size_t arm, std::size_t to = 0) const;
  [[nodiscard]] const PairedFit& cost_fit() const { return cost_; }

 private:
  PairedFit cost_;
  std::vector<PairedFit> times_;
  std::optional<PairedFit> energy_;
};

}  // namespace perwatt
