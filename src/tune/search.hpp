#pragma once

#include <optional>
#include <vector>

#include "results/tuning.hpp"
#include "tune/model.hpp"
#include "tune/objective.hpp"

namespace perwatt {

struct Goal {
  Objective objective;
  std::optional<double> max_slowdown;
};

/// What a forecast says about reaching a goal. A setting that would fail or break the slowdown
/// limit is worth as much as the baseline, which is what the user would go back to.
class Outlook {
 public:
  Outlook(const Space& space, const std::vector<Observation>& observations,
          const Forecast& forecast, const Goal& goal);

  /// The setting with the least expected cost, of those that the runs vouch for.
  [[nodiscard]] std::size_t best() const { return best_; }

  /// For each setting, how much a run there is expected to lower the cost of the final choice, as
  /// a share of it; 0 where there has been one.
  [[nodiscard]] std::vector<double> worth_of_runs() const;

 private:
  [[nodiscard]] double expected_improvement(std::size_t setting) const;
  [[nodiscard]] double worth_of_knowing(std::size_t setting,
                                        const std::vector<std::size_t>& choices) const;

  /// By setting, then by version, as a multiple of that version's least.
  std::vector<std::vector<double>> costs_;
  std::vector<bool> was_tried_;
  std::vector<bool> is_vouched_;
  std::size_t best_ = 0;
  std::optional<std::size_t> opening_;
};

/// The mean and spread of a forecast, at each setting.
[[nodiscard]] std::vector<Prediction> predictions(const Space& space, const Forecast& forecast);

}  // namespace perwatt
