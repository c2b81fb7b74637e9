#include "tune/phases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tune/cost_posterior.hpp"
#include "tune/monotone_bounds.hpp"
#include "tune/observations.hpp"

namespace perwatt {
namespace {

/// A call must last this many switches, and a region this share of the run, to get a setting.
constexpr double switches_per_call = 20;
constexpr double min_share = 0.02;
/// The hardware takes about this long to follow, after the write has returned.
constexpr Seconds min_switch_time{0.001};
/// Aims a little inside the slowdown limit, since fresh runs must stay within it.
constexpr double limit_margin = 0.9;
constexpr double min_gain = 0.002;

const RegionResult* region_of(const Trial& trial, const std::string& name) {
  const auto found = std::ranges::find(trial.regions, name, &RegionResult::name);
  return found == trial.regions.end() ? nullptr : &*found;
}

/// The regions that enclose this one, with the innermost first.
std::vector<std::string> regions_around(const Trial& trial, const RegionResult& region) {
  std::vector<std::string> names;
  for (const RegionResult* outer = region_of(trial, region.parent);
       outer != nullptr && names.size() < trial.regions.size();
       outer = region_of(trial, outer->parent)) {
    names.push_back(outer->name);
  }
  return names;
}

}  // namespace

PhaseSearch::PhaseSearch(const TuningPlan& plan, const Tuning& tuning)
    : plan_(plan), tuning_(tuning) {
  std::vector<double> switch_times;
  for (std::size_t i = 1; i < tuning.trials.size(); ++i)
    switch_times.push_back(tuning.trials[i].switch_time.value);
  switch_time_ = min_switch_time + Seconds{switch_times.empty() ? 0 : median(switch_times)};
  find_segments();
  if (segments_.size() == 1) notes_.emplace_back("No region can have a setting of its own.");
  for (std::size_t i = 0; i < segments_.size() && segments_.size() > 1; ++i) observe(i);
}

void PhaseSearch::find_segments() {
  const Trial& baseline = tuning_.trials[0];
  segments_.emplace_back();
  for (const RegionResult& region : baseline.regions) {
    const auto outer = regions_around(baseline, region);
    const bool is_compared = !tuning_.region || std::ranges::count(outer, *tuning_.region) > 0;
    const bool is_in_every_run = std::ranges::all_of(tuning_.trials, [&](const Trial& trial) {
      return trial.failure || region_of(trial, region.name) != nullptr;
    });
    if (!is_compared || !is_in_every_run || region.calls == 0 ||
        region.time < baseline.time * min_share)
      continue;
    // A region with several parents cannot be subtracted from the time of any one of them.
    const auto has_other_parents = [&](const std::string& name) {
      return region_of(baseline, name)->has_other_parents;
    };
    if (region.has_other_parents || std::ranges::any_of(outer, has_other_parents)) {
      notes_.push_back(
          fmt::format("Region '{}' is left alone, as it is called within different regions. Give "
                      "each place its own name.",
                      region.name));
      continue;
    }
    const auto calls = static_cast<double>(region.calls) / tuning_.node_count;
    if (region.time < switch_time_ * calls * switches_per_call) {
      notes_.push_back(
          fmt::format("Region '{}' is left alone: a call takes {:.3f} ms, and a switch {:.3f} ms.",
                      region.name, 1000 * region.time.value / calls, 1000 * switch_time_.value));
      continue;
    }
    // Regions are listed by first use, so those around this one have their places already.
    const auto around = std::ranges::find_first_of(outer, segments_, {}, {}, &Segment::region);
    const auto parent =
        around == outer.end()
            ? 0
            : std::ranges::find(segments_, *around, &Segment::region) - segments_.begin();
    segments_.push_back({region.name, static_cast<std::size_t>(parent), calls});
  }
}

void PhaseSearch::observe(std::size_t index) {
  Segment& segment = segments_[index];
  std::vector<Trial> trials = tuning_.trials;
  for (Trial& trial : trials) {
    if (trial.failure) continue;
    const Trial whole = trial;
    if (index > 0) {
      trial.time = region_of(whole, segment.region)->time;
      trial.energy = region_of(whole, segment.region)->energy;
    }
    for (std::size_t inner = index + 1; inner < segments_.size(); ++inner) {
      if (segments_[inner].parent != index) continue;
      const RegionResult& region = *region_of(whole, segments_[inner].region);
      trial.time = trial.time - region.time;
      if (trial.energy && region.energy) trial.energy = *trial.energy - *region.energy;
    }
    // What is left may be next to nothing, or less where ranks are in several regions at once.
    trial.time = std::max(trial.time, whole.time * 1e-3);
    if (whole.energy)
      trial.energy = std::max(trial.energy.value_or(Joules{}), *whole.energy * 1e-3);
  }
  segment.observations = observations_of(plan_.space, trials);
  segment.forecast =
      Model{plan_.space, segment.observations[0], true, plan_.seed, plan_.fitted.roughness}
          .forecast(segment.observations);
  for (const Prediction& expected : predictions(plan_.space, segment.forecast)) {
    segment.times.push_back(expected.time_s.estimate);
    segment.energies.push_back(expected.energy_j.value_or(Interval{}).estimate);
  }
}

void PhaseSearch::add_acquisition(std::vector<double>& acquisition) const {
  for (const Segment& segment : segments_) {
    if (segment.observations.empty()) continue;
    const double share = segment.observations[0].time / tuning_.trials[0].time_per_work();
    Goal goal = plan_.goal;
    if (goal.max_slowdown) *goal.max_slowdown /= share;
    std::vector<bool> may_choose(acquisition.size());
    std::vector<bool> was_tried(acquisition.size());
    for (const Observation& run : segment.observations) was_tried[run.setting] = true;
    for (std::size_t i = 0; i < acquisition.size(); ++i)
      may_choose[i] = is_safe_to_run(plan_.space, segment.observations, i);
    const auto own = CostPosterior{segment.forecast, goal, may_choose}.acquisition_values(
        was_tried, plan_.fitted.own_share);
    for (std::size_t i = 0; i < acquisition.size(); ++i) acquisition[i] += 2 * share * own[i];
  }
}

PhaseSearch::Totals PhaseSearch::totals(const Assignment& assignment) const {
  Totals sum;
  for (std::size_t i = 0; i < segments_.size(); ++i) {
    const Segment& segment = segments_[i];
    const std::size_t setting = assignment[i];
    const double switching =
        setting == assignment[segment.parent]
            ? 0
            : 2 * segment.calls * switch_time_.value / tuning_.trials[0].work.value_or(1);
    sum.time += segment.times[setting] + switching;
    sum.energy += segment.energies[setting] * (1 + switching / segment.times[setting]);
  }
  return sum;
}

double PhaseSearch::cost(const Assignment& assignment, double longest) const {
  const Totals sum = totals(assignment);
  return sum.time > longest ? HUGE_VAL : plan_.goal.objective.cost(sum.time, sum.energy);
}

PhaseSearch::Assignment PhaseSearch::improved(Assignment assignment,
                                              const std::vector<std::size_t>& choices,
                                              double longest) const {
  for (bool has_improved = true; std::exchange(has_improved, false);) {
    for (std::size_t i = 0; i < assignment.size(); ++i) {
      for (const std::size_t choice : choices) {
        Assignment other = assignment;
        other[i] = choice;
        if (cost(other, longest) >= cost(assignment, longest)) continue;
        assignment = other;
        has_improved = true;
      }
    }
  }
  return assignment;
}

// Minimises the cost subject to the time limit by Lagrangian relaxation: at a price λ of time, each
// segment minimises E + λ·T by itself. Each λ gives a start for coordinate descent on the full
// cost, in which a segment that differs from its parent pays for two switches per call.
std::optional<Trial> PhaseSearch::best(const Trial& single, std::optional<double> limit) const {
  if (segments_.size() == 1) return std::nullopt;
  const Space& space = plan_.space;
  const std::size_t uniform = space.index_of(single.setting);
  const auto& observations = segments_[0].observations;
  std::vector<std::size_t> choices;
  for (std::size_t i = 0; i < space.size(); ++i) {
    // Without fresh runs, nothing would catch a setting beyond a cliff.
    const bool will_be_known =
        plan_.has_fresh_runs() || std::ranges::count(observations, i, &Observation::setting) > 0;
    if (will_be_known && is_safe_to_run(space, observations, i) &&
        same_unmodelled_values(space.settings[i], single.setting))
      choices.push_back(i);
  }
  const double longest =
      totals(Assignment(segments_.size())).time * (1 + limit.value_or(HUGE_VAL) * limit_margin);
  const Totals of_single = totals(Assignment(segments_.size(), uniform));
  Assignment best = improved(Assignment(segments_.size(), uniform), choices, longest);
  for (int step = -12; step <= 12; ++step) {
    const double price = std::pow(1.5, step) * std::max(of_single.energy, 1e-300) / of_single.time;
    Assignment start;
    for (const Segment& s : segments_)
      start.push_back(std::ranges::min(
          choices, {}, [&](std::size_t i) { return s.energies[i] + price * s.times[i]; }));
    if (Assignment other = improved(start, choices, longest);
        cost(other, longest) < cost(best, longest))
      best = other;
  }
  if (cost(best, longest) >
      plan_.goal.objective.cost(of_single.time, of_single.energy) * (1 - min_gain))
    return std::nullopt;

  const Trial& baseline = tuning_.trials[0];
  const double work = baseline.work.value_or(1);
  Trial trial{.setting = space.settings[best[0]],
              .time = {totals(best).time * work},
              .work = baseline.work,
              .is_predicted = true,
              .metric_unit = baseline.metric_unit};
  if (baseline.energy) trial.energy = Joules{totals(best).energy * work};
  for (std::size_t i = 1; i < best.size(); ++i) {
    if (best[i] != best[segments_[i].parent])
      trial.phases.push_back({segments_[i].region, space.settings[best[i]]});
  }
  return trial.phases.empty() ? std::nullopt : std::optional{trial};
}

}  // namespace perwatt
