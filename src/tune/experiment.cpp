#include "tune/experiment.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>

#include "measure/child.hpp"
#include "measure/placeholders.hpp"
#include "tune/space.hpp"

namespace perwatt {
namespace {

constexpr double timeout_factor = 10;
/// A run that was suspended says nothing of its setting, and is made again.
constexpr int max_attempts = 4;
constexpr Seconds min_timeout{10};
/// The time before a deadline that is kept for restoring the machine and saving the result.
constexpr Seconds closing_time{5};
/// No clock or cap cuts a run to the first share of the baseline's time. A user's parameter may,
/// and is believed down to the second share.
constexpr double suspicious_share = 0.2;
constexpr double absurd_share = 0.02;

}  // namespace

std::optional<Seconds> Experiment::time_left() const {
  if (!rules_.deadline) return std::nullopt;
  return *rules_.deadline - closing_time - read_clock(CLOCK_REALTIME);
}

std::optional<Seconds> Experiment::within_deadline(std::optional<Seconds> timeout) const {
  const auto left = time_left();
  return left ? std::min(timeout.value_or(*left), *left) : timeout;
}

std::optional<std::string> Experiment::run_step(const std::optional<std::string>& command,
                                                const char* name, const Setting& setting,
                                                std::optional<Seconds> timeout) {
  if (!command) return std::nullopt;
  const File nothing = File::open("/dev/null", O_RDONLY);
  const std::string filled = *fill_in(SiteCommands{command}, setting).setup;
  const Run run =
      run_child({.command = {"/bin/sh", "-c", filled}, .input = nothing.descriptor(), .output = 2},
                signals_, within_deadline(timeout));
  if (run.has_hung)
    return fmt::format("{} hung, and was killed; --trial-timeout gives it longer", name);
  if (run.exit_status.code == 0) return std::nullopt;
  return fmt::format("{} ended with status {}", name, run.exit_status.code);
}

void Experiment::judge_length(Trial& trial) {
  if (tuning_.trials.empty() || trial.failure || rules_.check) return;
  const Trial& baseline = tuning_.trials[0];
  const double share = trial.time_per_work() / baseline.time_per_work();
  if (share >= suspicious_share || trial.setting == baseline.setting) return;

  if (share < absurd_share || same_unmodelled_values(trial.setting, baseline.setting))
    trial.failure = "implausibly short; if it is right, prove that with --check";
  add_once(tuning_.warnings, fmt::format("{} is implausibly short, and may have skipped its work. "
                                         "Give a --check command that tests the result.",
                                         describe(trial.setting)));
}

std::optional<Trial> Experiment::try_plan(const Plan& plan, double expected_ratio) {
  const Seconds expected =
      tuning_.trials.empty() ? Seconds{} : tuning_.trials[0].wall_time * expected_ratio;
  ran_out_of_time_ = rules_.deadline && expected > *time_left();
  if (ran_out_of_time_ || signals_.interruption()) return std::nullopt;
  const auto timeout =
      tuning_.trials.empty()
          ? rules_.timeout
          : rules_.timeout.value_or(
                std::max(expected, tuning_.trials[0].wall_time) * timeout_factor + min_timeout);

  Seconds start;
  Trial trial;
  for (int attempt = 1; attempt <= max_attempts; ++attempt) {
    start = now();
    trial = {.setting = plan.setting,
             .exit_status = 1,
             .failure = run_step(rules_.prepare, "--prepare", plan.setting, timeout)};
    if (trial.failure) break;
    const Run run = runner_.run(plan, within_deadline(timeout));
    if (tuning_.trials.empty() && run.launch_error) launch_status_ = run.exit_status.code;
    if (run.suspended > Seconds{} && attempt < max_attempts && !signals_.interruption()) continue;
    trial = maker_.make(plan, run);
    break;
  }
  if (!trial.failure && !signals_.interruption())
    trial.failure = run_step(rules_.check, "--check", plan.setting, timeout);
  // A trial that the deadline cut short says nothing of its setting.
  ran_out_of_time_ = trial.failure && rules_.deadline && *time_left() <= Seconds{};
  if (ran_out_of_time_ || signals_.interruption()) return std::nullopt;
  trial.wall_time = now() - start;
  judge_length(trial);
  return trial;
}

}  // namespace perwatt
