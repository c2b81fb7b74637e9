#include "tune/cost_posterior.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/index.hpp"
#include "core/statistics.hpp"

namespace perwatt {
namespace {

/// The knowledge gradient is computed only for this many settings of highest expected improvement.
constexpr std::size_t shortlist = 32;
/// The result of a run is discretised into this many outcomes.
constexpr Index outcomes = 6;
/// A setting is aimed at only if it keeps the limit with this chance.
constexpr double aiming_chance = 0.65;
/// A setting that is tested on a small chance must have that chance of at least this saving.
constexpr double notable_saving = 0.01;

std::vector<std::size_t> ascending(const std::vector<double>& values) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return values[i]; });
  return order;
}

double quantile_of(std::vector<double>& values, double share) {
  const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

Interval middle_95_percent(std::vector<double> values) {
  return {quantile_of(values, 0.5), quantile_of(values, 0.025), quantile_of(values, 0.975)};
}

}  // namespace

CostPosterior::CostPosterior(const Forecast& forecast, const Goal& goal,
                             std::vector<bool> may_choose)
    : may_choose_(std::move(may_choose)), limit_(goal.max_slowdown.value_or(HUGE_VAL)) {
  for (const auto& draws : forecast.draws) {
    auto& slowdowns = slowdowns_.emplace_back();
    auto& costs = costs_.emplace_back();
    auto& usable_costs = usable_costs_.emplace_back();
    for (std::size_t v = 0; v < draws.size(); ++v) {
      const Forecast::Draw& baseline = forecast.draws[0][v];
      slowdowns.push_back(draws[v].time / baseline.time - 1);
      costs.push_back(goal.objective.cost(draws[v].time, draws[v].energy) /
                      goal.objective.cost(baseline.time, baseline.energy));
      usable_costs.push_back(draws[v].works && slowdowns.back() <= limit_ ? costs.back() : 1);
    }
  }
  for (std::size_t i = 1; i < costs_.size(); ++i) {
    if (may_choose_[i] && saving(i) > std::max(saving(best_), least_saving) &&
        slowdown(i).cautious <= limit_)
      best_ = i;
  }
}

std::optional<std::size_t> CostPosterior::best_with_chance(double least_chance) const {
  std::optional<std::size_t> best;
  for (std::size_t i = 1; i < costs_.size(); ++i) {
    const auto gains = std::ranges::count_if(usable_costs_[i],
                                             [](double cost) { return cost < 1 - notable_saving; });
    if (may_choose_[i] &&
        static_cast<double>(gains) >= least_chance * static_cast<double>(costs_[i].size()) &&
        (!best || expected_improvement(i) > expected_improvement(*best)))
      best = i;
  }
  return best;
}

SlowdownEstimate CostPosterior::slowdown(std::size_t setting) const {
  std::vector<double> values = slowdowns_[setting];
  const Interval middle = middle_95_percent(values);
  return {.expected = middle.estimate,
          .cautious = quantile_of(values, aiming_chance),
          .low = middle.low,
          .high = middle.high,
          .deviation = (quantile_of(values, 0.84) - quantile_of(values, 0.16)) / 2};
}

double CostPosterior::saving(std::size_t setting) const { return 1 - mean(costs_[setting]); }

double CostPosterior::saving_within_reach() const {
  double most = 0;
  for (std::size_t i = 1; i < costs_.size(); ++i) {
    if (may_choose_[i] && slowdown(i).low <= limit_) most = std::max(most, saving(i));
  }
  return most;
}

double CostPosterior::expected_improvement(std::size_t setting) const {
  double sum = 0;
  for (std::size_t v = 0; v < usable_costs_[0].size(); ++v)
    sum += std::max(usable_costs_[best_][v] - usable_costs_[setting][v], 0.0);
  return sum / static_cast<double>(usable_costs_[0].size());
}

// Groups the samples by what the run would show, and chooses the best setting anew in each group.
double CostPosterior::knowledge_gradient(std::size_t setting,
                                         const std::vector<std::size_t>& choices) const {
  const auto order = ascending(usable_costs_[setting]);
  double total = 0;
  for (Index outcome = 0; outcome < outcomes; ++outcome) {
    const Range group = Range{0, std::ssize(order)}.part(outcome, outcomes);
    double least = HUGE_VAL;
    for (const std::size_t choice : choices) {
      if (!may_choose_[choice] && choice != setting) continue;
      double sum = 0;
      for (Index i = group.begin; i < group.end; ++i) sum += usable_costs_[choice][order[i]];
      least = std::min(least, sum);
    }
    total += least;
  }
  return mean(usable_costs_[best_]) - total / static_cast<double>(order.size());
}

std::vector<double> CostPosterior::acquisition_values(const std::vector<bool>& was_tried,
                                                      double own_share) const {
  std::vector<double> improvements(usable_costs_.size());
  for (std::size_t i = 0; i < usable_costs_.size(); ++i)
    improvements[i] = was_tried[i] ? 0 : expected_improvement(i);
  auto choices = ascending(improvements);
  choices.erase(choices.begin(), choices.end() - std::min<Index>(shortlist, std::ssize(choices)));
  choices.push_back(best_);
  std::vector<double> acquisition(usable_costs_.size());
  for (const std::size_t setting : choices) {
    if (!was_tried[setting])
      acquisition[setting] = own_share * improvements[setting] +
                             (1 - own_share) * knowledge_gradient(setting, choices);
  }
  return acquisition;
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
