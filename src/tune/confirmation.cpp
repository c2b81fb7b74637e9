#include "tune/confirmation.hpp"

#include <algorithm>

#include "tune/conclusion.hpp"
#include "tune/search.hpp"

namespace perwatt {
namespace {

/// One test for a gain follows each pair from the second on. Their one-sided levels add up to under
/// 1.7%, which therefore bounds the chance of a false claim, wherever the runs stop. The first is
/// generous so that a quiet machine stops there, and the last so that a noisy one loses little.
constexpr double first_level = 0.0025;
constexpr double middle_level = 0.0005;
constexpr double last_level = 0.01;
/// A fixed number of pairs has one test, which agrees with the 95% interval.
constexpr double only_level = 0.025;
/// A new candidate needs this many pairs to be judged.
constexpr int least_pairs = 2;
/// With this many pairs left, a candidate that is still over the limit gives way.
constexpr int last_call = 3;
/// Where a gain is hard to show, a better setting is taken up only within this many pairs, so that
/// enough are left for it.
constexpr int last_move = 4;
constexpr int most_failures = 3;

/// A line of candidates that replace one another: single settings, or settings by region.
struct Track {
  bool is_by_region = false;
  /// The one that is being tested, or was last.
  std::optional<std::size_t> current;
  bool is_open = false;
  int failures = 0;
};

class Confirmer {
 public:
  Confirmer(const TuningPlan& plan, const TuningHooks& hooks, Adviser& adviser, Tuning& tuning)
      : plan_(plan),
        hooks_(hooks),
        adviser_(adviser),
        tuning_(tuning),
        contest_(plan, adviser, tuning.trials[0]) {}

  bool run() {
    move_to(single_, adviser_.favourite({}));
    move_to(by_region_, adviser_.favourite_by_region({}));
    if (!single_.is_open && !by_region_.is_open) move_to(single_, adviser_.best_rival());
    tests_ = single_.is_open && by_region_.is_open ? 2 : 1;
    while (single_.is_open || by_region_.is_open) {
      if (!run_round()) return false;
      if (contest_[0].has_failed()) break;
      for (Track* track : {&single_, &by_region_}) note_failure(*track);
      if (!is_due(single_) && !is_due(by_region_)) continue;
      contest_.weigh();
      for (Track* track : {&single_, &by_region_}) {
        if (is_due(*track)) review(*track);
      }
    }
    conclude_confirmation(contest_, single_.current, by_region_.current, tuning_);
    return true;
  }

 private:
  [[nodiscard]] int pairs_left() const {
    return plan_.confirmation_pairs.value_or(most_pairs) - pairs_;
  }

  void move_to(Track& track, const std::optional<Trial>& trial) {
    track.is_open = trial.has_value();
    if (trial) track.current = contest_.enter(*trial);
  }

  /// The order turns round in each round, so that a drift favours none.
  bool run_round() {
    std::vector<std::size_t> entrants{0};
    for (const Track* track : {&by_region_, &single_}) {
      if (track->is_open) entrants.push_back(*track->current);
    }
    if (contest_[0].runs.size() % 2 == 1) std::ranges::reverse(entrants);
    for (const std::size_t entrant : entrants) {
      const Trial& planned = contest_[entrant].trial;
      const double ratio = 1.1 * planned.time_per_work() / tuning_.trials[0].time_per_work();
      auto trial = run_trial(hooks_, {planned.setting, planned.phases}, ratio, tuning_);
      if (!trial) return false;
      contest_[entrant].runs.push_back(*trial);
      for (const std::size_t other : entrants) {
        if (entrant == 0 && other != 0) contest_[other].partners.push_back(*trial);
      }
      record_fresh_runs(contest_, single_.current, by_region_.current, tuning_.confirmation);
      hooks_.checkpoint();
      if (trial->failure && (entrant == 0 || entrants.size() == 2)) break;
    }
    ++pairs_;
    return true;
  }

  /// The failure becomes the setting's trial, so that it is never chosen again.
  void note_failure(Track& track) {
    if (!track.is_open || track.is_by_region || !contest_[*track.current].has_failed()) return;
    const auto& runs = contest_[*track.current].runs;
    const auto own = std::ranges::find(tuning_.trials, runs.back().setting, &Trial::setting);
    (own == tuning_.trials.end() ? tuning_.trials.emplace_back() : *own) = runs.back();
    if (!by_region_.is_open && !plan_.confirmation_pairs) pairs_ -= static_cast<int>(runs.size());
  }

  [[nodiscard]] bool is_due(const Track& track) const {
    if (!track.is_open) return false;
    const Candidate& candidate = contest_[*track.current];
    return candidate.has_failed() || std::ssize(candidate.runs) >= least_pairs;
  }

  [[nodiscard]] double level() const {
    if (plan_.confirmation_pairs) return pairs_left() > 0 ? 0 : only_level;
    if (pairs_left() <= 0) return last_level / tests_;
    return (pairs_ == least_pairs ? first_level : middle_level) / tests_;
  }

  void review(Track& track) {
    const std::size_t current = *track.current;
    if (contest_[current].has_failed()) {
      const bool goes_on =
          !track.is_by_region && ++track.failures < most_failures && pairs_left() >= least_pairs;
      move_to(track, goes_on ? adviser_.favourite(passed_over()) : std::nullopt);
      return;
    }
    if (contest_.evidence().cost(current).chance_of_at_least(1) <= level())
      contest_[current].has_shown_gain = true;
    go_on_or_stop(track);
  }

  void go_on_or_stop(Track& track) {
    const std::size_t current = *track.current;
    const bool is_refuted = contest_.is_refuted(current);
    std::optional<Trial> next;
    if (pairs_left() >= least_pairs)
      next = is_refuted || is_too_slow(current) ? successor(track) : improvement_on(current);
    if (next) move_to(track, next);
    const bool is_decided = (!next && is_refuted) || contest_.is_settled(*track.current);
    track.is_open = pairs_left() > 0 && (plan_.confirmation_pairs || !is_decided);
  }

  /// A step to a faster setting starts the test for a gain anew, so a candidate that has yet to
  /// show one gives way only if it is probably over the limit.
  [[nodiscard]] bool is_too_slow(std::size_t index) const {
    if (!plan_.goal.max_slowdown) return false;
    const SlowdownBelief belief = contest_.slowdown(index);
    const double least = std::max(belief.expected - belief.deviation,
                                  contest_.evidence().time(index).interval().low - 1);
    if (least > *plan_.goal.max_slowdown) return true;
    if (plan_.confirmation_pairs) return pairs_left() <= pairs_ && !contest_.keeps_limit(index);
    if (!contest_[index].has_shown_gain || contest_.is_settled(index)) return false;
    return (contest_.is_modelled(index) && !contest_.aims_inside_limit(index)) ||
           (pairs_left() <= last_call && !contest_.keeps_limit(index));
  }

  [[nodiscard]] std::vector<Setting> passed_over() const {
    std::vector<Setting> settings;
    for (std::size_t i = 1; i < contest_.size(); ++i) {
      if (!contest_[i].is_by_region() && contest_.is_weighed(i) &&
          (contest_.is_refuted(i) || is_too_slow(i)))
        settings.push_back(contest_[i].trial.setting);
    }
    return settings;
  }

  /// Settings by region are chosen anew, with the limit tightened by as much as they missed it.
  [[nodiscard]] std::optional<Trial> successor(const Track& track) const {
    if (!track.is_by_region) return adviser_.favourite(passed_over());
    const std::size_t current = *track.current;
    if (contest_.keeps_limit(current)) return std::nullopt;
    const double predicted =
        contest_[current].trial.time_per_work() / tuning_.trials[0].time_per_work() - 1;
    const double limit = *plan_.goal.max_slowdown;
    return adviser_.favourite_by_region(std::clamp(predicted, 0.0, limit) * limit /
                                        contest_.slowdown(current).cautious);
  }

  /// Once the noise is known, a setting that saves much more may prove to be within reach.
  [[nodiscard]] std::optional<Trial> improvement_on(std::size_t current) const {
    const bool has_time = plan_.confirmation_pairs
                              ? pairs_left() > pairs_
                              : contest_[current].has_shown_gain || pairs_ <= last_move;
    if (!has_time || !contest_.is_modelled(current)) return std::nullopt;
    auto rival = adviser_.favourite(passed_over());
    if (!rival) return std::nullopt;
    const double saving = adviser_.outlook().saving(plan_.space.index_of(rival->setting));
    return contest_.falls_short_of(current, saving) ? rival : std::nullopt;
  }

  const TuningPlan& plan_;
  const TuningHooks& hooks_;
  Adviser& adviser_;
  Tuning& tuning_;
  Contest contest_;
  Track single_;
  Track by_region_{.is_by_region = true};
  int pairs_ = 0;
  /// How many tracks share the levels.
  int tests_ = 1;
};

}  // namespace

bool confirm(const TuningPlan& plan, const TuningHooks& hooks, Adviser& adviser, Tuning& tuning) {
  return Confirmer{plan, hooks, adviser, tuning}.run();
}

}  // namespace perwatt
