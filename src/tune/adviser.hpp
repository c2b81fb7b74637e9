#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tune/outlook.hpp"
#include "tune/phases.hpp"

namespace perwatt {

/// The model's side of a tuning: what to run next, and what is best so far. What it gets by
/// reference must outlive it.
class Adviser {
 public:
  Adviser(const TuningPlan& plan, Tuning& tuning) : plan_(plan), tuning_(tuning) {}

  /// Takes in the tuning's trials and the `fresh` runs, and renews the tuning's predictions. The
  /// other calls answer from what it last took in.
  void learn(const std::vector<Trial>& fresh = {});
  /// Call it when another run has become the baseline.
  void forget_baseline() { model_.reset(); }

  /// The setting for the search's next run; none when the search is over.
  [[nodiscard]] std::optional<std::size_t> next_run() const;

  /// The best single setting but those `passed_over`, with its measured or predicted figures. If
  /// fresh runs will test it, a fair chance of a gain is enough. None if no setting is worth that.
  [[nodiscard]] std::optional<Trial> favourite(const std::vector<Setting>& passed_over) const;
  /// The setting that came closest to a gain in its run, unless no delay could have hidden one.
  [[nodiscard]] std::optional<Trial> best_rival() const;
  /// Settings by region, if the plan asks for them and they beat the best single setting.
  /// They are expected to slow the run by at most `limit`, where that is given.
  [[nodiscard]] std::optional<Trial> favourite_by_region(std::optional<double> limit) const;
  /// Of the settings that were run, or that the runs vouch for.
  [[nodiscard]] Trial best_without_limit(const Objective& objective) const;

  [[nodiscard]] const Outlook& outlook() const { return *outlook_; }
  /// Which regions are left alone, and why.
  [[nodiscard]] std::vector<std::string> notes() const;

 private:
  [[nodiscard]] std::vector<bool> choosable(const Goal& goal, bool will_be_run) const;
  [[nodiscard]] std::optional<std::size_t> scripted_run() const;
  [[nodiscard]] std::optional<std::size_t> worthiest_run(double above) const;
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
  std::optional<Outlook> outlook_;
  std::optional<PhaseSearch> phases_;
};

/// The trials that did not fail, and that might have beaten `leader` within the limit but for a
/// delay. They are given by index, the closest first, and without the baseline.
[[nodiscard]] std::vector<std::size_t> rivals_of(const Trial& leader,
                                                 const std::vector<Trial>& trials,
                                                 const Goal& goal);

}  // namespace perwatt
