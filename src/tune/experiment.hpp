#pragma once

#include <optional>
#include <string>

#include "measure/runner.hpp"
#include "measure/signals.hpp"
#include "tune/trial_maker.hpp"

namespace perwatt {

struct TrialRules {
  /// Shell commands that run unmetered around each trial. If either fails, so does the trial.
  std::optional<std::string> prepare;
  std::optional<std::string> check;
  /// The default is ten times what a trial should take.
  std::optional<Seconds> timeout;
  /// When the allocation ends, by the wall clock.
  std::optional<Seconds> deadline;
};

/// Runs the trials of one tuning on real hardware. What it gets by reference must outlive it.
class Experiment {
 public:
  Experiment(Runner& runner, Signals& signals, TrialMaker& maker, TrialRules rules, Tuning& tuning)
      : runner_(runner),
        signals_(signals),
        maker_(maker),
        rules_(std::move(rules)),
        tuning_(tuning) {}

  /// Implements TuningHooks::try_plan.
  [[nodiscard]] std::optional<Trial> try_plan(const Plan& plan, double expected_ratio);

  [[nodiscard]] bool ran_out_of_time() const { return ran_out_of_time_; }
  /// The shell's status 127 or 126, if the first run could not start.
  [[nodiscard]] std::optional<int> launch_status() const { return launch_status_; }

 private:
  [[nodiscard]] std::optional<std::string> run_step(const std::optional<std::string>& command,
                                                    const char* name, const Setting& setting,
                                                    std::optional<Seconds> timeout);
  [[nodiscard]] std::optional<Seconds> time_left() const;
  [[nodiscard]] std::optional<Seconds> within_deadline(std::optional<Seconds> timeout) const;
  void judge_length(Trial& trial);

  Runner& runner_;
  Signals& signals_;
  TrialMaker& maker_;
  TrialRules rules_;
  Tuning& tuning_;
  bool ran_out_of_time_ = false;
  std::optional<int> launch_status_;
};

}  // namespace perwatt
