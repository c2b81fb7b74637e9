#include "tune/online.hpp"

#include <algorithm>
#include <thread>

namespace perwatt {
namespace {

/// The first calls warm the caches up, and show which regions repeat.
constexpr std::uint64_t warm_up_calls = 3;
constexpr Seconds shortest_trial{0.5};
constexpr double updates_per_trial = 40;
/// The error at each end of a trial is at most this.
constexpr std::chrono::milliseconds poll_interval{1};

}  // namespace

bool OnlineTrials::await_repeats() {
  while (!is_repeating_ && !run_.is_over()) {
    std::this_thread::sleep_for(100 * poll_interval);
    const auto so_far = run_.measure_now();
    if (!so_far || (needs_energy_ && !so_far->energy)) continue;
    auto regions = so_far->regions;
    std::erase_if(regions, [&](const RegionResult& region) {
      return region.calls <= warm_up_calls || region.name != tuning_.region.value_or(region.name);
    });
    if (regions.empty()) continue;
    tuning_.region = std::ranges::max(regions, {}, &RegionResult::time).name;
    tuning_.covers = so_far->covers;
    tuning_.omits = so_far->omits;
    if (so_far->omits.empty()) tuning_.base_power.reset();
    is_repeating_ = true;
  }
  return is_repeating_;
}

std::optional<Measurement> OnlineTrials::at_next_call() {
  for (const auto calls = run_.calls_of(*tuning_.region);
       run_.calls_of(*tuning_.region) == calls;) {
    if (run_.is_over()) return std::nullopt;
    std::this_thread::sleep_for(poll_interval);
  }
  return run_.measure_now();
}

std::optional<Trial> OnlineTrials::try_plan(const Plan& plan) {
  if (!await_repeats()) return std::nullopt;
  const auto mismatch = run_.apply(plan.setting);
  const auto first = at_next_call();
  const Seconds end = now() + std::max(shortest_trial, run_.update_period * updates_per_trial);
  while (now() < end && !run_.is_over()) std::this_thread::sleep_for(20 * poll_interval);
  const auto last = at_next_call();
  if (!first || !last) return std::nullopt;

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
  add_base_power(trial, tuning_);
  if (!(trial.work > 0)) trial.failure = "it reported no work";
  if (needs_energy_ && !trial.energy) trial.failure = "the meter gave no figure";
  return trial;
}

}  // namespace perwatt
