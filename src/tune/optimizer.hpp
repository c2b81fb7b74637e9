#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tune/cost_posterior.hpp"
#include "tune/phases.hpp"

namespace perwatt {

/// Bayesian optimisation over the settings: fits the model to the runs, and says which setting to
/// run next and which is best so far. What it gets by reference must outlive it.
class Optimizer {
 public:
  Optimizer(const TuningPlan& plan, Tuning& tuning) : plan_(plan), tuning_(tuning) {}

  /// Fits the model to the tuning's trials and the `fresh` runs, and renews the tuning's
  /// predictions. The other calls answer from the latest fit.
  void learn(const std::vector<Trial>& fresh = {});
  /// Call it when another run has become the baseline.
  void forget_baseline() { model_.reset(); }

  /// The setting for the search's next run; none when the search is over.
  [[nodiscard]] std::optional<std::size_t> next_run() const;

  /// The best single setting that is not `excluded`, with its measured or predicted figures. If
  /// fresh runs will test it, a fair chance of a gain is enough. There may be no such setting.
  [[nodiscard]] std::optional<Trial> recommendation(const std::vector<Setting>& excluded) const;
  /// The setting that came closest to a gain in its run, if noise could have hidden one.
  [[nodiscard]] std::optional<Trial> runner_up() const;
  /// Settings by region, if the plan asks for them and they beat the best single setting.
  /// They are expected to slow the run by at most `limit`, where that is given.
  [[nodiscard]] std::optional<Trial> recommendation_by_region(std::optional<double> limit) const;
  /// The best of the settings that were run, or whose cost the runs bound from above.
  [[nodiscard]] Trial best_without_limit(const Objective& objective) const;

  [[nodiscard]] const CostPosterior& posterior() const { return *posterior_; }
  /// Which regions are left alone, and why.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  [[nodiscard]] std::vector<bool> choosable(const Goal& goal, bool will_be_run) const;
  [[nodiscard]] std::optional<std::size_t> initial_design_run() const;
  [[nodiscard]] std::optional<std::size_t> maximize_acquisition(double above) const;
  void rule_out_below_step(std::vector<bool>& may_choose) const;
  [[nodiscard]] Trial best_of_table(const Goal& goal) const;
  [[nodiscard]] Trial trial_at(std::size_t setting) const;

  const TuningPlan& plan_;
  Tuning& tuning_;
  std::optional<Model> model_;
  std::vector<Observation> observations_;
  std::vector<bool> was_tried_;
  bool has_fresh_runs_ = false;
  Forecast forecast_;
  std::optional<CostPosterior> posterior_;
  std::optional<PhaseSearch> phases_;
};

/// The indices of the trials that might have beaten `leader` within the limit, had their one run
/// not been delayed. The closest comes first, and the baseline and failed trials are left out.
[[nodiscard]] std::vector<std::size_t> runners_up_to(const Trial& leader,
                                                     const std::vector<Trial>& trials,
                                                     const Goal& goal);

}  // namespace perwatt
