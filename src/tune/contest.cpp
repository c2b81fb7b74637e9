#include "tune/contest.hpp"

#include <algorithm>
#include <cmath>

namespace perwatt {
namespace {

/// Runs cannot place a slowdown exactly. They go on until it is unlikely to lie more than the first
/// share over the limit, or is known to within the second.
constexpr double limit_tolerance = 0.01;
constexpr double precise_slowdown = 0.005;
/// The limit is tested after every pair, so each test must seldom rule out a setting that keeps it.
constexpr double refuting_level = 0.002;
/// A saving that is surely below this share, and may be none, counts as none.
constexpr double negligible_saving = 0.02;
/// A candidate is good enough with this share of a larger saving, or within a point of it.
constexpr double enough_of_a_saving = 0.85;
constexpr double close_saving = 0.01;
/// The standard errors at which a one-sided test at 2.5% finds an effect four times in five.
constexpr double decisive_errors = 2.8;
constexpr double most_suggested_pairs = 1000;

}  // namespace

std::size_t Contest::enter(const Trial& trial) {
  for (std::size_t i = 1; i < size() && trial.phases.empty(); ++i) {
    if (!candidates_[i].is_by_region() && candidates_[i].trial.setting == trial.setting) return i;
  }
  candidates_.push_back({trial});
  return size() - 1;
}

void Contest::weigh() {
  std::vector<std::vector<Trial>> arms;
  std::vector<Trial> modelled;
  is_weighed_.clear();
  for (const Candidate& candidate : candidates_) {
    const auto& runs =
        arms.emplace_back(candidate.has_failed() ? std::vector<Trial>{} : candidate.runs);
    is_weighed_.push_back(runs.size() >= 2);
    if (!candidate.is_by_region()) modelled.insert(modelled.end(), runs.begin(), runs.end());
  }
  adviser_.learn(modelled);
  if (is_weighed_[0]) evidence_.emplace(arms, plan_.goal.objective);
}

bool Contest::is_weighed(std::size_t index) const {
  return index < is_weighed_.size() && is_weighed_[0] && is_weighed_[index];
}

double Contest::limit() const { return plan_.goal.max_slowdown.value_or(HUGE_VAL); }

bool Contest::is_modelled(std::size_t index) const {
  return !candidates_[index].is_by_region() && candidates_[0].trial.part_times.empty();
}

SlowdownBelief Contest::slowdown(std::size_t index) const {
  if (is_modelled(index))
    return adviser_.outlook().slowdown(plan_.space.index_of(candidates_[index].trial.setting));
  const LogRatio time = evidence_->time(index);
  const Interval ratio = time.interval();
  return {ratio.estimate - 1, std::expm1(time.estimate + time.error / 2), ratio.low - 1,
          ratio.high - 1, time.error};
}

double Contest::saving(std::size_t index) const {
  if (candidates_[index].is_by_region()) return -std::expm1(evidence_->cost(index).estimate);
  return adviser_.outlook().saving(plan_.space.index_of(candidates_[index].trial.setting));
}

bool Contest::keeps_limit(std::size_t index) const {
  const SlowdownBelief belief = slowdown(index);
  return (belief.deviation <= limit_tolerance ? belief.expected : belief.cautious) <= limit() &&
         evidence_->time(index).interval().low - 1 <= limit();
}

bool Contest::aims_inside_limit(std::size_t index) const {
  return slowdown(index).cautious <= limit();
}

bool Contest::is_refuted(std::size_t index) const {
  const Interval cost = evidence_->cost(index).interval();
  const bool saves_nothing = cost.low > 1 - negligible_saving && cost.high > 1 - least_saving;
  if (saves_nothing || !plan_.goal.max_slowdown) return saves_nothing;
  const SlowdownBelief belief = slowdown(index);
  return belief.low - belief.deviation > limit() ||
         1 - evidence_->time(index).chance_of_at_least(1 + limit()) < refuting_level;
}

bool Contest::is_acceptable(std::size_t index) const {
  return is_weighed(index) && candidates_[index].has_shown_gain &&
         evidence_->cost(index).interval().high < 1 && keeps_limit(index);
}

bool Contest::falls_short_of(std::size_t index, double saving) const {
  return this->saving(index) < std::min(enough_of_a_saving * saving, saving - close_saving);
}

bool Contest::is_settled(std::size_t index) const {
  if (!is_acceptable(index) || std::expm1(evidence_->time(index).estimate) > limit()) return false;
  const SlowdownBelief belief = slowdown(index);
  if (!plan_.goal.max_slowdown || belief.deviation <= precise_slowdown) return true;
  // While the slowdown is uncertain, a slower setting that saves more may yet prove to keep the
  // limit.
  return belief.high <= limit() + limit_tolerance &&
         !(is_modelled(index) && falls_short_of(index, adviser_.outlook().saving_within_reach()));
}

// Of two that save about as much, the one with more runs is surer to keep the limit.
std::optional<std::size_t> Contest::best(bool is_by_region) const {
  std::vector<std::size_t> acceptable;
  for (std::size_t i = 1; i < size(); ++i) {
    if (candidates_[i].is_by_region() == is_by_region && is_acceptable(i)) acceptable.push_back(i);
  }
  if (acceptable.empty()) return std::nullopt;
  const std::size_t boldest = std::ranges::max(acceptable, {}, [&](std::size_t i) {
    return std::pair{aims_inside_limit(i), saving(i)};
  });
  return std::ranges::max(acceptable, {}, [&](std::size_t i) {
    const bool is_safer = plan_.goal.max_slowdown && aims_inside_limit(i) &&
                          slowdown(i).high < slowdown(boldest).high &&
                          slowdown(boldest).high > limit() && !falls_short_of(i, saving(boldest));
    return std::pair{i == boldest || is_safer, candidates_[i].runs.size()};
  });
}

int Contest::pairs_to_settle(std::size_t index) const {
  const auto pairs = static_cast<double>(candidates_[index].runs.size());
  const auto needed = [&](const LogRatio& ratio, double bound, double least_distance) {
    const double distance = std::max(std::abs(ratio.estimate - std::log(bound)), least_distance);
    return pairs * std::pow(decisive_errors * ratio.error / distance, 2);
  };
  double most = needed(evidence_->cost(index), 1, negligible_saving);
  if (!keeps_limit(index))
    most = std::max(most, needed(evidence_->time(index), 1 + limit(), limit_tolerance));
  return static_cast<int>(std::ceil(std::min(std::max(most, pairs + 2), most_suggested_pairs)));
}

}  // namespace perwatt
