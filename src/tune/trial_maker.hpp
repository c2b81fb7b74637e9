#pragma once

#include <optional>
#include <string>

#include "results/measurement.hpp"
#include "results/tuning.hpp"

namespace perwatt {

/// Makes comparable trials of runs. The first run, the baseline, fixes what is compared: the
/// sensors, and the region that the user named or else the longest one that reports work.
class TrialMaker {
 public:
  TrialMaker(bool needs_energy, std::optional<std::string> region)
      : needs_energy_(needs_energy), region_(std::move(region)) {}

  [[nodiscard]] Trial make(const Setting& setting, const Run& run);

  [[nodiscard]] const std::optional<std::string>& region() const { return region_; }
  /// Only after the first trial.
  [[nodiscard]] const Measurement& baseline() const { return *baseline_; }

 private:
  [[nodiscard]] const RegionResult* compared_region(const Measurement& measurement) const;
  [[nodiscard]] std::optional<std::string> failure(const Run& run, const Trial& trial) const;

  bool needs_energy_;
  std::optional<std::string> region_;
  std::optional<Measurement> baseline_;
};

}  // namespace perwatt
