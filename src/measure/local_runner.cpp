#include "measure/local_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "measure/child.hpp"
#include "measure/placeholders.hpp"
#include "sensors/sensor_set.hpp"

namespace perwatt {
namespace {

constexpr double clock_tolerance = 0.03;

}  // namespace

LocalRunner::LocalRunner(const Host& host, RunRequest request, Signals& signals, Leader* leader)
    : host_(host),
      request_(std::move(request)),
      signals_(signals),
      leader_(leader),
      spread_(leader == nullptr ? spread_of(request_.command) : Spread{}),
      input_(request_.is_repeated ? std::optional<RepeatableInput>{std::in_place} : std::nullopt),
      controls_(resolve_parameters(request_.parameters, host, request_.site.cleanup.has_value(),
                                   warnings_)),
      session_(host, controls_),
      sensors_(open_sensors(host, request_.sensors)) {}

Prospect LocalRunner::prospect() {
  // The plain files of a simulated host may move only while the command runs.
  if (!host_.is_simulated()) drop_frozen_sensors(sensors_);
  return {request_.parameters, baseline_setting(request_.parameters, controls_),
          counted_sensors(sensors_).empty() ? std::optional{why_no_meter(sensors_)} : std::nullopt};
}

Run LocalRunner::run(const Setting& setting) {
  if (failed_cleanup_) std::rethrow_exception(std::exchange(failed_cleanup_, nullptr));
  SiteSession site{host_, fill_in(request_.site, setting)};
  session_.apply(setting);
  const auto mismatch_before = session_.mismatch(setting);
  const int status = site.set_up();
  Run run = status == 0 ? run_metered(setting)
                        : Run{.measurement = {.why_no_energy = {"The command did not run.",
                                                                "See the setup's output."}},
                              .ending = {1},
                              .launch_error =
                                  fmt::format("The setup command ended with status {}.", status)};
  run.setting_error = mismatch_before ? mismatch_before : session_.mismatch(setting);
  if (run.setting_error) {
    add_once(run.measurement.warnings,
             *run.setting_error + (mismatch_before
                                       ? ": the firmware or driver imposes a limit of its own."
                                       : ": something else changed it during the run."));
  }
  try {
    site.clean_up();
  } catch (const Error&) {
    failed_cleanup_ = std::current_exception();  // The run's figures are good all the same.
  }
  if (input_) input_->require_no_piped_data();
  return run;
}

Run LocalRunner::run_metered(const Setting& setting) {
  const auto regions = std::make_shared<RegionChannel>();
  Launch launch = launch_at(request_.command, setting);
  launch.environment.insert(region_variable(regions->address()));
  if (input_) launch.input = input_->rewind();
  {
    const std::scoped_lock lock{meter_mutex_};
    meter_.emplace(sensors_, regions);
  }
  // A signal that came before there was a command to take it must not be lost.
  const auto signal = signals_.interruption();
  if (leader_ != nullptr && !signal) leader_->start(regions->address());
  Run run = signal ? Run{.ending = killed_by(*signal),
                         .launch_error = "Interrupted before the command started."}
                   : run_child(std::move(launch), signals_);
  std::vector<std::string> of_ranks;
  own_ending_ = run.ending;
  if (leader_ != nullptr) run.ending = leader_->finish(run.ending, signals_, of_ranks);
  run.measurement = meter_->stop();
  {
    const std::scoped_lock lock{meter_mutex_};
    meter_.reset();
  }
  for (auto& warning : of_ranks) add_once(run.measurement.warnings, std::move(warning));
  label(run.measurement);
  check_achieved_clocks(setting, run.measurement);
  return run;
}

std::optional<Run> LocalRunner::run_so_far() {
  const std::scoped_lock lock{meter_mutex_};
  auto measurement = meter_ ? meter_->so_far() : std::nullopt;
  if (!measurement) return std::nullopt;
  label(*measurement);
  return Run{.measurement = std::move(*measurement), .is_finished = false};
}

void LocalRunner::label(Measurement& measurement) const {
  measurement.warnings.insert(measurement.warnings.begin(), warnings_.begin(), warnings_.end());
  if (spread_.nodes == 1 || (!measurement.energy && controls_.empty())) return;
  if (measurement.energy)
    measurement.covers = fmt::format("1 of {} nodes: {}", spread_.nodes, measurement.covers);
  measurement.complete = measurement.complete && !spread_.has_launcher;
  add_once(measurement.warnings,
           fmt::format("perwatt meters and sets only this one of the {} nodes. To cover them all, "
                       "give the launcher "
                       "with --launcher, as in: perwatt measure --launcher srun -- ./app",
                       spread_.nodes));
}

void LocalRunner::check_achieved_clocks(const Setting& setting, Measurement& measurement) const {
  for (const GaugeResult& gauge : measurement.gauges) {
    const std::string& knob = std::ranges::find(sensors_.gauges, gauge.name, &Gauge::name)->knob;
    const auto requested = controls_.contains(knob) ? requested_value(setting, knob) : std::nullopt;
    if (!requested || !controls_.at(knob).pins_clock_at(*requested) ||
        std::abs(gauge.mean / *requested - 1) <= clock_tolerance)
      continue;
    add_once(measurement.warnings,
             fmt::format("{} was set to {}, but the achieved clock ({}) averaged {}.", knob,
                         megahertz.format(*requested), gauge.name,
                         megahertz.format(std::round(gauge.mean))));
  }
}

void LocalRunner::close() {
  session_.close();
  if (failed_cleanup_) std::rethrow_exception(std::exchange(failed_cleanup_, nullptr));
}

}  // namespace perwatt
