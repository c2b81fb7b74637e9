#include "tune/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/index.hpp"
#include "core/statistics.hpp"
#include "tune/voltage_floor.hpp"

namespace perwatt {
namespace {

/// Only the most promising settings are weighed in full.
constexpr std::size_t shortlist = 32;
/// What a run may show is told apart into this many outcomes.
constexpr Index outcomes = 6;
/// A run's worth is mostly its own chance to win, and partly what it tells of the other settings.
constexpr double own_share = 0.8;

std::vector<std::size_t> ascending(const std::vector<double>& values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
  return order;
}

/// With only the baseline known, the run that promises most by itself is often at one end, which
/// leaves the later runs little to go on. A third of the way down brackets the optimum better.
std::optional<std::size_t> opening_run(const Space& space) {
  const Axis& axis = space.axes[0];
  if (space.axes.size() > 1 || axis.effect == Effect::free || axis.effect == Effect::voltage_offset)
    return std::nullopt;
  const auto distance = [&](double value) {
    return std::abs(value - (2 * axis.highest + axis.lowest) / 3);
  };
  return std::ranges::min_element(axis.values.begin() + 1, axis.values.end(), {}, distance) -
         axis.values.begin();
}

Interval middle_95_percent(std::vector<double> values) {
  std::ranges::sort(values);
  return {values[values.size() / 2], values[values.size() / 40],
          values[values.size() - 1 - values.size() / 40]};
}

}  // namespace

Outlook::Outlook(const Space& space, const std::vector<Observation>& observations,
                 const Forecast& forecast, const Goal& goal)
    : costs_(space.size()), was_tried_(space.size()), is_vouched_(space.size()) {
  if (observations.size() == 1 && !goal.max_slowdown) opening_ = opening_run(space);
  std::vector<bool> has_failed(space.size());
  for (const Observation& run : observations) {
    was_tried_[run.setting] = true;
    if (run.has_failed) has_failed[run.setting] = true;
  }
  for (std::size_t v = 0; v < forecast.draws[0].size(); ++v) {
    const Forecast::Draw& baseline = forecast.draws[0][v];
    double least = HUGE_VAL;
    for (std::size_t i = 0; i < space.size(); ++i) {
      const Forecast::Draw& draw = forecast.draws[i][v];
      const bool counts =
          draw.works && !has_failed[i] &&
          (!goal.max_slowdown || draw.time <= baseline.time * (1 + *goal.max_slowdown));
      const Forecast::Draw& used = counts ? draw : baseline;
      least = std::min(least, costs_[i].emplace_back(goal.objective.cost(used.time, used.energy)));
    }
    for (auto& of_setting : costs_) of_setting.back() /= least;
  }
  for (std::size_t i = 0; i < space.size(); ++i) {
    is_vouched_[i] = is_vouched_for(space, observations, i);
    if (is_vouched_[i] && mean(costs_[i]) < mean(costs_[best_]) - 1e-4 * (best_ == 0 ? 1 : 0))
      best_ = i;
  }
}

double Outlook::expected_improvement(std::size_t setting) const {
  double sum = 0;
  for (std::size_t v = 0; v < costs_[0].size(); ++v)
    sum += std::max(costs_[best_][v] - costs_[setting][v], 0.0);
  return sum / static_cast<double>(costs_[0].size());
}

// The knowledge gradient: group the versions by what the run would show, and choose anew in each.
double Outlook::worth_of_knowing(std::size_t setting,
                                 const std::vector<std::size_t>& choices) const {
  const auto order = ascending(costs_[setting]);
  double total = 0;
  for (Index outcome = 0; outcome < outcomes; ++outcome) {
    const Range group = Range{0, std::ssize(order)}.part(outcome, outcomes);
    double least = HUGE_VAL;
    for (const std::size_t choice : choices) {
      if (!is_vouched_[choice] && choice != setting) continue;
      double sum = 0;
      for (Index i = group.begin; i < group.end; ++i) sum += costs_[choice][order[i]];
      least = std::min(least, sum);
    }
    total += least;
  }
  return mean(costs_[best_]) - total / static_cast<double>(order.size());
}

std::vector<double> Outlook::worth_of_runs() const {
  std::vector<double> improvements(costs_.size());
  for (std::size_t i = 0; i < costs_.size(); ++i) improvements[i] = expected_improvement(i);
  auto choices = ascending(improvements);
  choices.erase(choices.begin(), choices.end() - std::min<Index>(shortlist, std::ssize(choices)));
  choices.push_back(best_);
  std::vector<double> worth(costs_.size());
  for (const std::size_t setting : choices) {
    if (!was_tried_[setting])
      worth[setting] =
          own_share * improvements[setting] + (1 - own_share) * worth_of_knowing(setting, choices);
  }
  if (opening_) worth[*opening_] = 1;
  return worth;
}

std::vector<Prediction> predictions(const Space& space, const Forecast& forecast) {
  std::vector<Prediction> all;
  for (std::size_t i = 0; i < space.size(); ++i) {
    std::vector<double> times, energies, powers;
    for (const Forecast::Draw& draw : forecast.draws[i]) {
      times.push_back(draw.time);
      energies.push_back(draw.energy);
      powers.push_back(draw.energy / draw.time);
    }
    Prediction& prediction =
        all.emplace_back(Prediction{space.settings[i], middle_95_percent(times)});
    if (energies[0] == 0) continue;
    prediction.energy_j = middle_95_percent(energies);
    prediction.power_w = middle_95_percent(powers);
  }
  return all;
}

}  // namespace perwatt
