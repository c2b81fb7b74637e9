#pragma once

#include <optional>
#include <vector>

#include "tune/plan.hpp"

namespace perwatt {

/// The posterior of a setting's slowdown against the baseline, as shares.
struct SlowdownEstimate {
  double expected = 0;
  /// The 65% quantile, which must keep the limit for the setting to be chosen. It exceeds
  /// `expected` by about 0.4 of the `deviation`.
  double cautious = 0;
  /// The 2.5% and 97.5% quantiles.
  double low = 0;
  double high = 0;
  double deviation = 0;
};

/// The posterior of each setting's cost under a goal, and the acquisition function on it:
///
///   c(s) = cost(s) / cost(baseline), or 1 if s fails or breaks the slowdown limit
///   EI(s) = E[max(c(best) − c(s), 0)]                    expected improvement
///   KG(s) = E[c(best)] − E[min over t of E[c(t) | c(s)]]  knowledge gradient
///   acquisition(s) = w · EI(s) + (1 − w) · KG(s)
///
/// An unusable setting costs 1 because the user would go back to the baseline.
class CostPosterior {
 public:
  /// `may_choose` says which settings could be the answer without a further run of the search.
  CostPosterior(const Forecast& forecast, const Goal& goal, std::vector<bool> may_choose);

  /// The setting of least expected cost among those that probably keep the limit, or the baseline.
  [[nodiscard]] std::size_t best() const { return best_; }
  /// The setting that is expected to gain most, of those that have at least this chance to keep the
  /// limit and to save 1%.
  [[nodiscard]] std::optional<std::size_t> best_with_chance(double least_chance) const;

  [[nodiscard]] SlowdownEstimate slowdown(std::size_t setting) const;
  /// The share of the baseline's cost that it is expected to save, whatever the limit.
  [[nodiscard]] double saving(std::size_t setting) const;
  /// The greatest expected saving of any setting that might keep the limit.
  [[nodiscard]] double saving_within_reach() const;

  /// The acquisition value of each setting. `own_share` is the weight w.
  [[nodiscard]] std::vector<double> acquisition_values(const std::vector<bool>& was_tried,
                                                       double own_share) const;

 private:
  [[nodiscard]] double expected_improvement(std::size_t setting) const;
  [[nodiscard]] double knowledge_gradient(std::size_t setting,
                                          const std::vector<std::size_t>& choices) const;

  /// These are indexed by setting, and then by sample. `usable_costs_` holds c(s).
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
