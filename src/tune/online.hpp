#pragma once

#include "measure/local_runner.hpp"
#include "tune/trial_maker.hpp"
#include "tune/tuner.hpp"

namespace perwatt {

/// Makes trials out of intervals of one run, in a program that repeats a region. Each lasts whole
/// calls of it, and as long as the meter needs. All that happens meanwhile counts, per unit of the
/// region's work, or else per call. What it gets by reference must outlive it.
class OnlineTrials {
 public:
  OnlineTrials(LiveRun& run, Tuning& tuning, bool needs_energy)
      : run_(run), tuning_(tuning), needs_energy_(needs_energy), wanted_(tuning.region) {}

  /// Waits until a region repeats, and drops the trials of any other. False if the program ends.
  [[nodiscard]] bool choose_region();
  /// Implements TuningHooks::try_plan, and gives nothing once the region has stopped repeating.
  [[nodiscard]] std::optional<Trial> try_plan(const Plan& plan);
  /// Until the program ends, keeps `best` in force while the region repeats, and else `baseline`.
  void hold(const Setting& best, const Setting& baseline);

 private:
  [[nodiscard]] bool await_call();

  LiveRun& run_;
  Tuning& tuning_;
  bool needs_energy_;
  std::optional<std::string> wanted_;
  Seconds idle_timeout_;
};

/// Tunes the first region that repeats for long enough, and then holds the best setting until the
/// program ends.
void tune_live(LiveRun& run, const TuningPlan& plan, const std::function<void()>& checkpoint,
               Tuning& tuning);

/// Explains why the tuning within `run` has no verdict, or is empty if it has one. `wanted` is the
/// region that the user named.
[[nodiscard]] std::string why_online_is_unfinished(const Run& run,
                                                   const std::optional<std::string>& wanted,
                                                   const Tuning& tuning);

}  // namespace perwatt
