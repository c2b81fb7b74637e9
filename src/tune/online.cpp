#include "tune/online.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "tune/achieved_clocks.hpp"

namespace perwatt {
namespace {

/// The first calls warm the caches up, and show which regions repeat.
constexpr std::uint64_t warm_up_calls = 3;
constexpr Seconds shortest_trial{0.5};
constexpr double updates_per_trial = 40;
/// The error at each end of a trial is at most this.
constexpr std::chrono::milliseconds poll_interval{1};

/// A region has stopped repeating once no call has begun for this long.
constexpr double idle_timeout_in_calls = 10;
constexpr Seconds min_idle_timeout{1};

std::vector<RegionResult> regions_between(const Measurement& first, const Measurement& last) {
  std::vector<RegionResult> regions = last.regions;
  for (RegionResult& region : regions) {
    const auto before = std::ranges::find(first.regions, region.name, &RegionResult::name);
    if (before == first.regions.end()) continue;
    region.calls -= before->calls;
    region.time = region.time - before->time;
  }
  return regions;
}

}  // namespace

bool OnlineTrials::choose_region() {
  const auto first = run_.measure_now().value_or(Measurement{});
  while (!run_.is_over()) {
    std::this_thread::sleep_for(100 * poll_interval);
    const auto so_far = run_.measure_now();
    if (!so_far || (needs_energy_ && !so_far->energy)) continue;
    auto regions = regions_between(first, *so_far);
    std::erase_if(regions, [&](const RegionResult& region) {
      return region.calls <= warm_up_calls || region.name != wanted_.value_or(region.name);
    });
    if (regions.empty()) continue;
    const RegionResult longest = std::ranges::max(regions, {}, &RegionResult::time);
    idle_timeout_ = std::max(
        min_idle_timeout,
        (so_far->time - first.time) * (idle_timeout_in_calls / static_cast<double>(longest.calls)));
    if (tuning_.region && tuning_.region != longest.name) {
      tuning_.trials.clear();
      add_once(
          tuning_.warnings,
          fmt::format("Region '{}' stopped repeating, so the tuning began anew.", *tuning_.region));
    }
    tuning_.region = longest.name;
    tuning_.covers = so_far->covers;
    tuning_.omits = so_far->omits;
    if (so_far->omits.empty()) tuning_.base_power.reset();
    return true;
  }
  return false;
}

bool OnlineTrials::await_call() {
  const Seconds end = now() + idle_timeout_;
  for (const auto calls = run_.calls_of(*tuning_.region);
       run_.calls_of(*tuning_.region) == calls;) {
    if (run_.is_over() || now() > end) return false;
    std::this_thread::sleep_for(poll_interval);
  }
  return true;
}

void OnlineTrials::hold(const Setting& best, const Setting& baseline) {
  std::ignore = run_.apply(best);
  for (bool is_held = true; !run_.is_over();) {
    std::this_thread::sleep_for(20 * poll_interval);
    if (await_call() == is_held || run_.is_over()) continue;
    is_held = !is_held;
    std::ignore = run_.apply(is_held ? best : baseline);
  }
}

std::optional<Trial> OnlineTrials::try_plan(const Plan& plan) {
  const auto at_next_call = [&] { return await_call() ? run_.measure_now() : std::nullopt; };
  const auto mismatch = run_.apply(plan.setting);
  const auto first = at_next_call();
  if (!first) return std::nullopt;
  const Seconds end = now() + std::max(shortest_trial, run_.update_period * updates_per_trial);
  while (now() < end && !run_.is_over()) std::this_thread::sleep_for(20 * poll_interval);
  const auto last = at_next_call();
  if (!last) return std::nullopt;

  const RegionResult& before =
      *std::ranges::find(first->regions, *tuning_.region, &RegionResult::name);
  const RegionResult& after =
      *std::ranges::find(last->regions, *tuning_.region, &RegionResult::name);
  Trial trial{.setting = plan.setting,
              .time = last->time - first->time,
              .work = before.work ? *after.work - *before.work
                                  : static_cast<double>(after.calls - before.calls),
              .failure = mismatch};
  trial.wall_time = trial.time;
  if (first->energy && last->energy > first->energy && same_coverage(*first, *last))
    trial.energy = *last->energy - *first->energy;
  trial.clocks = achieved_clocks_between(*first, *last);
  add_base_power(trial, tuning_);
  if (!(trial.work > 0)) trial.failure = "it reported no work";
  if (needs_energy_ && !trial.energy) trial.failure = "the meter gave no figure";
  if (!tuning_.trials.empty()) fail_if_clock_was_missed(trial, tuning_.trials[0]);
  return trial;
}

void tune_live(LiveRun& run, const TuningPlan& plan, const std::function<void()>& checkpoint,
               Tuning& tuning) {
  const Setting& baseline = plan.space.settings[0];
  OnlineTrials trials{run, tuning, plan.goal.objective.needs_energy()};
  const TuningHooks hooks{[&](const Plan& wanted, double) { return trials.try_plan(wanted); },
                          checkpoint};
  while (trials.choose_region()) {
    tune(plan, hooks, tuning);
    if (tuning.outcome != Outcome::unfinished) {
      trials.hold(tuning.best.setting, baseline);
      return;
    }
    std::ignore = run.apply(baseline);
    if (!tuning.trials.empty() && tuning.trials[0].failure) return;
  }
}

std::string why_online_is_unfinished(const Run& run, const std::optional<std::string>& wanted,
                                     const Tuning& tuning) {
  const std::vector<RegionResult>& regions = run.measurement.regions;
  if (run.launch_error) return *run.launch_error;
  if (wanted && std::ranges::count(regions, *wanted, &RegionResult::name) == 0)
    return fmt::format("The program never entered region '{}'.", printable(*wanted));
  if (tuning.outcome != Outcome::unfinished) return "";
  if (regions.empty()) {
    return "The program marks no regions, so --online had no repeats to compare. Mark its main "
           "loop as a region, or leave --online out to tune over whole runs.";
  }
  if (tuning.trials.empty())
    return "The program ended before a region had repeated for long enough, so there is no "
           "verdict.";
  if (const auto& failure = tuning.trials[0].failure)
    return fmt::format("The baseline failed, so there is nothing to compare with: {}.", *failure);
  return "The repeats ended before the tuning did, so there is no verdict. Make them last longer, "
         "or lower --budget and --confirm.";
}

}  // namespace perwatt
