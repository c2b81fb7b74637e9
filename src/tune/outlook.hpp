#pragma once

#include <optional>
#include <vector>

#include "tune/plan.hpp"

namespace perwatt {

/// A belief about how much longer than the baseline a setting takes, as shares.
struct SlowdownBelief {
  double expected = 0;
  /// What must keep the limit if the setting is to be aimed at. It exceeds `expected` by about 0.4
  /// of the `deviation`.
  double cautious = 0;
  /// The slowdown is at least the one and at most the other, each with a chance of 97.5%.
  double low = 0;
  double high = 0;
  double deviation = 0;
};

/// What a forecast says about reaching a goal. A setting that would fail or break the slowdown
/// limit is worth as much as the baseline, which is what the user would go back to.
class Outlook {
 public:
  /// `may_choose` says which settings could be the answer without a further run of the search.
  Outlook(const Forecast& forecast, const Goal& goal, std::vector<bool> may_choose);

  /// The setting with the least expected cost, of those that aim inside the limit. It is the
  /// baseline unless one gains.
  [[nodiscard]] std::size_t best() const { return best_; }
  /// The setting that is expected to gain most, of those that have at least this chance to keep the
  /// limit and to save 1%.
  [[nodiscard]] std::optional<std::size_t> long_shot(double least_chance) const;

  [[nodiscard]] SlowdownBelief slowdown(std::size_t setting) const;
  /// The share of the baseline's cost that it is expected to save, whatever the limit.
  [[nodiscard]] double saving(std::size_t setting) const;
  /// The greatest such saving of a setting that might keep the limit.
  [[nodiscard]] double saving_within_reach() const;

  /// For each setting, how much a run there is expected to lower the cost of the final choice, as
  /// a share of it. `own_share` is as in FittedConstants.
  [[nodiscard]] std::vector<double> worth_of_runs(const std::vector<bool>& was_tried,
                                                  double own_share) const;

 private:
  [[nodiscard]] double expected_improvement(std::size_t setting) const;
  [[nodiscard]] double worth_of_knowing(std::size_t setting,
                                        const std::vector<std::size_t>& choices) const;

  /// By setting, then by version. Costs are multiples of the baseline's; `usable_costs_` has 1
  /// where a setting would fail or break the limit.
  std::vector<std::vector<double>> slowdowns_;
  std::vector<std::vector<double>> costs_;
  std::vector<std::vector<double>> usable_costs_;
  std::vector<bool> may_choose_;
  double limit_;
  std::size_t best_ = 0;
};

/// Savings below this share are not worth a change of setting.
constexpr double least_saving = 0.001;

/// The mean and spread of a forecast, at each setting.
[[nodiscard]] std::vector<Prediction> predictions(const Space& space, const Forecast& forecast);

}  // namespace perwatt
