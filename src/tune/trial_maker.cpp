#include "tune/trial_maker.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace perwatt {
namespace {

bool reports_work(const RegionResult& region) {
  return region.work > 0 && std::isfinite(*region.work) && region.time > Seconds{};
}

std::optional<std::string> longest_working_region(const Measurement& measurement) {
  const RegionResult* longest = nullptr;
  for (const RegionResult& region : measurement.regions) {
    if (reports_work(region) && (longest == nullptr || region.time > longest->time)) {
      longest = &region;
    }
  }
  return longest == nullptr ? std::nullopt : std::optional{longest->name};
}

}  // namespace

const RegionResult* TrialMaker::compared_region(const Measurement& measurement) const {
  const auto found = std::ranges::find(measurement.regions, region_, &RegionResult::name);
  return found != measurement.regions.end() && found->time > Seconds{} ? &*found : nullptr;
}

Trial TrialMaker::make(const Setting& setting, const Run& run) {
  const Measurement& measurement = run.measurement;
  if (!baseline_) {
    baseline_ = measurement;
    if (!region_) region_ = longest_working_region(measurement);
  }
  Trial trial{.setting = setting,
              .time = measurement.time,
              .energy = measurement.energy,
              .exit_status = run.ending.exit_status};
  if (const RegionResult* region = compared_region(measurement)) {
    trial.time = region->time;
    trial.energy = region->energy;
    if (reports_work(*region) && reports_work(*compared_region(*baseline_)))
      trial.work = region->work;
  }
  if (!(trial.energy > Joules{}) || !same_coverage(measurement, *baseline_)) trial.energy.reset();
  trial.failure = failure(run, trial);
  return trial;
}

std::optional<std::string> TrialMaker::failure(const Run& run, const Trial& trial) const {
  if (run.launch_error) return run.launch_error->substr(0, run.launch_error->size() - 1);
  if (run.ending.signal)
    return fmt::format("killed by a signal ({})", ::strsignal(*run.ending.signal));
  if (trial.exit_status != 0) return fmt::format("exit status {}", trial.exit_status);
  if (run.setting_error) return run.setting_error;
  if (region_ && compared_region(run.measurement) == nullptr) {
    return fmt::format("it never entered region '{}'", *region_);
  }
  if (region_ && reports_work(*compared_region(*baseline_)) && !trial.work) {
    return fmt::format("it reported no work in region '{}'", *region_);
  }
  if (!needs_energy_ || trial.energy) return std::nullopt;
  if (run.measurement.energy)
    return "its energy does not cover the same hardware as the baseline's";
  const std::string& why = run.measurement.why_no_energy.reason;
  return "energy not measured, as " + why.substr(0, why.size() - 1);
}

}  // namespace perwatt
