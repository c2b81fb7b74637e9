#pragma once

#include "measure/local_runner.hpp"
#include "tune/trial_maker.hpp"

namespace perwatt {

/// Makes trials of stretches of one run, in a program that repeats a region. Each lasts whole
/// calls of it, and as long as the meter needs; all that happens meanwhile counts, per unit of
/// the region's work, or else per call. What it gets by reference must outlive it.
class OnlineTrials {
 public:
  OnlineTrials(LiveRun& run, Tuning& tuning, bool needs_energy)
      : run_(run), tuning_(tuning), needs_energy_(needs_energy) {}

  /// As TuningHooks::try_plan. Gives none once the program has ended.
  [[nodiscard]] std::optional<Trial> try_plan(const Plan& plan);

 private:
  [[nodiscard]] bool await_repeats();
  [[nodiscard]] std::optional<Measurement> at_next_call();

  LiveRun& run_;
  Tuning& tuning_;
  bool needs_energy_;
  bool is_repeating_ = false;
};

}  // namespace perwatt
