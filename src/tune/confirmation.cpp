// A group-sequential test of H₀: cost(candidate) ≥ cost(baseline).
//
// The two run in the order ABBA. After each pair from the second on, PairedFit estimates the log
// ratio of their costs, and a one-sided t-test is made at that look's share of α. The model learns
// from each pair too: a candidate that is too slow, or that leaves over 15% of a larger saving
// unused, gives way to another, and all share one budget of pairs. The runs stop once a gain is
// shown and the slowdown is known well enough, or once a gain is ruled out.

#include "tune/confirmation.hpp"

#include <algorithm>

#include "tune/outcome.hpp"
#include "tune/search.hpp"

namespace perwatt {
namespace {

/// The levels of all looks add up to under 1.7%, which bounds the chance of a false claim wherever
/// the runs stop. The first is large so that a quiet machine stops there, and the last so that a
/// noisy one loses little power.
constexpr double first_level = 0.0025;
constexpr double middle_level = 0.0005;
constexpr double last_level = 0.01;
/// A fixed number of pairs has one test, which agrees with the 95% interval.
constexpr double only_level = 0.025;
/// A new candidate needs this many pairs to be judged.
constexpr int min_pairs = 2;
/// With this many pairs left, a candidate that is still over the limit gives way.
constexpr int final_pairs = 3;
/// Where a gain is hard to show, a better setting is taken up only within this many pairs, so that
/// enough are left for it.
constexpr int last_switch_pair = 4;
constexpr int max_failures = 3;

/// A line of candidates that replace one another: single settings, or settings by region.
struct Track {
  bool is_by_region = false;
  /// The candidate that is being tested, or was tested last.
  std::optional<std::size_t> current;
  bool is_open = false;
  int failures = 0;
};

class Confirmer {
 public:
  Confirmer(const TuningPlan& plan, const TuningHooks& hooks, Optimizer& optimizer, Tuning& tuning)
      : plan_(plan),
        hooks_(hooks),
        optimizer_(optimizer),
        tuning_(tuning),
        candidates_(plan, optimizer, tuning.trials[0]) {}

  bool run() {
    move_to(single_, optimizer_.recommendation({}));
    move_to(by_region_, optimizer_.recommendation_by_region({}));
    if (!single_.is_open && !by_region_.is_open) move_to(single_, optimizer_.runner_up());
    tests_ = single_.is_open && by_region_.is_open ? 2 : 1;
    while (single_.is_open || by_region_.is_open) {
      if (!run_round()) return false;
      if (candidates_[0].has_failed()) break;
      for (Track* track : {&single_, &by_region_}) note_failure(*track);
      if (!is_due(single_) && !is_due(by_region_)) continue;
      candidates_.update();
      for (Track* track : {&single_, &by_region_}) {
        if (is_due(*track)) review(*track);
      }
    }
    set_outcome(candidates_, single_.current, by_region_.current, tuning_);
    return true;
  }

 private:
  [[nodiscard]] int pairs_left() const {
    return plan_.confirmation_pairs.value_or(most_pairs) - pairs_;
  }

  void move_to(Track& track, const std::optional<Trial>& trial) {
    track.is_open = trial.has_value();
    if (trial) track.current = candidates_.add(*trial);
  }

  /// The order is reversed in every other round, so that a drift favours no candidate.
  bool run_round() {
    std::vector<std::size_t> arms{0};
    for (const Track* track : {&by_region_, &single_}) {
      if (track->is_open) arms.push_back(*track->current);
    }
    if (candidates_[0].runs.size() % 2 == 1) std::ranges::reverse(arms);
    for (const std::size_t arm : arms) {
      const Trial& planned = candidates_[arm].trial;
      const double ratio = 1.1 * planned.time_per_work() / tuning_.trials[0].time_per_work();
      auto trial = run_trial(hooks_, {planned.setting, planned.phases}, ratio, tuning_);
      if (!trial) return false;
      candidates_[arm].runs.push_back(*trial);
      for (const std::size_t other : arms) {
        if (arm == 0 && other != 0) candidates_[other].baseline_runs.push_back(*trial);
      }
      record_fresh_runs(candidates_, single_.current, by_region_.current, tuning_.confirmation);
      hooks_.checkpoint();
      if (trial->failure && (arm == 0 || arms.size() == 2)) break;
    }
    ++pairs_;
    return true;
  }

  /// The failure becomes the setting's trial, so that it is never chosen again.
  void note_failure(Track& track) {
    if (!track.is_open || track.is_by_region || !candidates_[*track.current].has_failed()) return;
    const auto& runs = candidates_[*track.current].runs;
    const auto own = std::ranges::find(tuning_.trials, runs.back().setting, &Trial::setting);
    Trial& trial = own == tuning_.trials.end() ? tuning_.trials.emplace_back() : *own;
    trial = runs.back();
    if (!by_region_.is_open && !plan_.confirmation_pairs) pairs_ -= static_cast<int>(runs.size());
  }

  [[nodiscard]] bool is_due(const Track& track) const {
    if (!track.is_open) return false;
    const Candidate& candidate = candidates_[*track.current];
    return candidate.has_failed() || std::ssize(candidate.runs) >= min_pairs;
  }

  [[nodiscard]] double level() const {
    if (plan_.confirmation_pairs) return pairs_left() > 0 ? 0 : only_level;
    if (pairs_left() <= 0) return last_level / tests_;
    return (pairs_ == min_pairs ? first_level : middle_level) / tests_;
  }

  void review(Track& track) {
    const std::size_t current = *track.current;
    if (candidates_[current].has_failed()) {
      const bool goes_on =
          !track.is_by_region && ++track.failures < max_failures && pairs_left() >= min_pairs;
      move_to(track, goes_on ? optimizer_.recommendation(excluded()) : std::nullopt);
      return;
    }
    if (candidates_.comparison().cost(current).chance_of_at_least(1) <= level())
      candidates_[current].has_shown_gain = true;
    go_on_or_stop(track);
  }

  void go_on_or_stop(Track& track) {
    const std::size_t current = *track.current;
    const bool is_rejected = candidates_.is_rejected(current);
    std::optional<Trial> next;
    if (pairs_left() >= min_pairs)
      next = is_rejected || is_too_slow(current) ? successor(track) : improvement_on(current);
    if (next) move_to(track, next);
    const bool is_decided = (!next && is_rejected) || candidates_.is_settled(*track.current);
    track.is_open = pairs_left() > 0 && (plan_.confirmation_pairs || !is_decided);
  }

  /// A step to a faster setting starts the test for a gain anew, so a candidate that has yet to
  /// show one gives way only if it is probably over the limit.
  [[nodiscard]] bool is_too_slow(std::size_t index) const {
    if (!plan_.goal.max_slowdown) return false;
    const SlowdownEstimate estimate = candidates_.slowdown(index);
    const double least = std::max(estimate.expected - estimate.deviation,
                                  candidates_.comparison().time(index).interval().low - 1);
    if (least > *plan_.goal.max_slowdown) return true;
    if (plan_.confirmation_pairs) return pairs_left() <= pairs_ && !candidates_.keeps_limit(index);
    if (!candidates_[index].has_shown_gain || candidates_.is_settled(index)) return false;
    return (candidates_.is_modelled(index) && !candidates_.aims_inside_limit(index)) ||
           (pairs_left() <= final_pairs && !candidates_.keeps_limit(index));
  }

  [[nodiscard]] std::vector<Setting> excluded() const {
    std::vector<Setting> settings;
    for (std::size_t i = 1; i < candidates_.size(); ++i) {
      if (!candidates_[i].is_by_region() && candidates_.has_estimate(i) &&
          (candidates_.is_rejected(i) || is_too_slow(i)))
        settings.push_back(candidates_[i].trial.setting);
    }
    return settings;
  }

  /// Settings by region are chosen anew, with the limit tightened by as much as they missed it.
  [[nodiscard]] std::optional<Trial> successor(const Track& track) const {
    if (!track.is_by_region) return optimizer_.recommendation(excluded());
    const std::size_t current = *track.current;
    if (candidates_.keeps_limit(current)) return std::nullopt;
    const double predicted =
        candidates_[current].trial.time_per_work() / tuning_.trials[0].time_per_work() - 1;
    const double limit = *plan_.goal.max_slowdown;
    return optimizer_.recommendation_by_region(std::clamp(predicted, 0.0, limit) * limit /
                                               candidates_.slowdown(current).cautious);
  }

  /// Once the noise is known, a setting that saves much more may prove to be within reach.
  [[nodiscard]] std::optional<Trial> improvement_on(std::size_t current) const {
    const bool has_time = plan_.confirmation_pairs
                              ? pairs_left() > pairs_
                              : candidates_[current].has_shown_gain || pairs_ <= last_switch_pair;
    if (!has_time || !candidates_.is_modelled(current)) return std::nullopt;
    auto alternative = optimizer_.recommendation(excluded());
    if (!alternative) return std::nullopt;
    const double saving = optimizer_.posterior().saving(plan_.space.index_of(alternative->setting));
    return candidates_.falls_short_of(current, saving) ? alternative : std::nullopt;
  }

  const TuningPlan& plan_;
  const TuningHooks& hooks_;
  Optimizer& optimizer_;
  Tuning& tuning_;
  CandidateSet candidates_;
  Track single_;
  Track by_region_{.is_by_region = true};
  int pairs_ = 0;
  /// How many tracks share the levels.
  int tests_ = 1;
};

}  // namespace

bool confirm(const TuningPlan& plan, const TuningHooks& hooks, Optimizer& optimizer,
             Tuning& tuning) {
  return Confirmer{plan, hooks, optimizer, tuning}.run();
}

}  // namespace perwatt
