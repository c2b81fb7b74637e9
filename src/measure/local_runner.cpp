#include "measure/local_runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "measure/child.hpp"
#include "measure/placeholders.hpp"
#include "measure/profile.hpp"
#include "measure/switchboard.hpp"
#include "sensors/sensor_set.hpp"

namespace perwatt {
namespace {

constexpr double clock_tolerance = 0.03;

Controls checked_controls(RunRequest& request, const Host& host,
                          std::vector<std::string>& warnings) {
  // Other hardware explains a value that is out of range, so that is looked at first.
  if (!request.hardware.empty()) {
    std::vector<Parameter> bare;
    for (const Parameter& parameter : request.parameters) {
      if (request.hardware.contains(parameter.name)) bare.push_back({parameter.name});
    }
    std::vector<std::string> unheeded;
    require_same_hardware(request.hardware,
                          hardware_of(resolve_parameters(bare, host, false, unheeded), host));
  }
  return resolve_parameters(request.parameters, host, request.site.cleanup.has_value(), warnings);
}

}  // namespace

LocalRunner::LocalRunner(const Host& host, RunRequest request, Signals& signals, Leader* leader)
    : host_(host),
      request_(std::move(request)),
      signals_(signals),
      leader_(leader),
      spread_(leader == nullptr ? spread_of(request_.command) : Spread{}),
      input_(request_.is_repeated ? std::optional<RepeatableInput>{std::in_place} : std::nullopt),
      controls_(checked_controls(request_, host, warnings_)),
      session_(host, controls_),
      sensors_(open_sensors(host, request_.sensors)) {}

Prospect LocalRunner::prospect() {
  // The plain files of a simulated host may move only while the command runs.
  if (!host_.is_simulated()) drop_frozen_sensors(sensors_);
  return {request_.parameters, baseline_setting(request_.parameters, controls_),
          counted_sensors(sensors_).empty() ? std::optional{why_no_meter(sensors_)} : std::nullopt,
          hardware_of(controls_, host_)};
}

Run LocalRunner::run(const Plan& plan, std::optional<Seconds> timeout) {
  if (late_failure_) std::rethrow_exception(std::exchange(late_failure_, nullptr));
  SiteSession site{host_, fill_in(request_.site, plan.setting), request_.site.cleanup.value_or("")};
  const Seconds start = now();
  session_.apply(plan.setting);
  const Seconds setting_took = now() - start;
  const auto mismatch_before = session_.mismatch(plan.setting);
  const int status = site.set_up(
      [&](Launch launch) { return run_child(std::move(launch), signals_).ending.exit_status; });
  Setting in_force = plan.setting;
  Run run =
      status == 0
          ? run_metered(plan, timeout, in_force)
          : Run{.measurement = {.why_no_energy = {"The command did not run.",
                                                  "See the setup's output."}},
                .ending = signals_.interruption() ? killed_by(*signals_.interruption()) : Ending{1},
                .launch_error = fmt::format("The setup command ended with status {}.", status)};
  if (run.switches == 0) run.switch_time = setting_took;
  if (run.setting_error) {
    add_once(run.measurement.warnings, *run.setting_error);
  } else if ((run.setting_error =
                  mismatch_before ? mismatch_before : session_.mismatch(in_force))) {
    add_once(run.measurement.warnings,
             *run.setting_error + (mismatch_before
                                       ? ": the firmware or driver imposes a limit of its own."
                                       : ": something else changed it during the run."));
  }
  try {
    site.clean_up();
  } catch (const Error&) {
    late_failure_ = std::current_exception();
  }
  if (input_) input_->require_no_piped_data();
  return run;
}

Run LocalRunner::run_with(const Plan& plan, std::function<void(LiveRun&)> companion) {
  companion_ = std::move(companion);
  return run(plan, std::nullopt);
}

void LocalRunner::accompany(const RegionChannel& regions, const std::stop_token& stop,
                            Setting& in_force) try {
  LiveRun live{.apply =
                   [&](const Setting& setting) {
                     session_.change_to(in_force = setting);
                     return session_.mismatch(setting);
                   },
               .calls_of = [&](const std::string& region) { return regions.calls_of(region); },
               .measure_now = [&] { return meter_->so_far(true); },
               .is_over = [&] { return stop.stop_requested(); }};
  for (const SensorInfo& sensor : counted_sensors(sensors_))
    live.update_period = std::max(live.update_period, sensor.update_period);
  companion_(live);
} catch (const std::exception&) {
  late_failure_ = std::current_exception();
}

Run LocalRunner::run_metered(const Plan& plan, std::optional<Seconds> timeout, Setting& in_force) {
  const auto regions = std::make_shared<RegionChannel>();
  Launch launch = launch_at(request_.command, plan.setting);
  launch.environment.merge(region_variables(regions->address()));
  if (input_) launch.input = input_->rewind();
  Switchboard switchboard{*regions, plan,
                          [&](const Setting& setting) { session_.change_to(setting); }};
  {
    const std::scoped_lock lock{meter_mutex_};
    meter_.emplace(sensors_, regions);
  }
  std::jthread companion;
  if (companion_)
    companion =
        std::jthread{[&](const std::stop_token& stop) { accompany(*regions, stop, in_force); }};
  // A signal that came before there was a command to take it must not be lost.
  const auto signal = signals_.interruption();
  if (leader_ != nullptr && !signal) leader_->start(regions->address());
  Run run = signal ? Run{.ending = killed_by(*signal),
                         .launch_error = "Interrupted before the command started."}
                   : run_child(std::move(launch), signals_, timeout);
  own_ending_ = run.ending;
  const auto others =
      leader_ == nullptr ? Leader::Outcome{run.ending} : leader_->finish(run.ending, signals_);
  companion = {};
  run.measurement = meter_->stop();
  {
    const std::scoped_lock lock{meter_mutex_};
    meter_.reset();
  }
  if (!plan.phases.empty()) in_force = switchboard.finish(run);
  run.ending = others.ending;
  if (others.doubt) {
    run.measurement.complete = false;
    add_once(run.measurement.warnings, *others.doubt);
  }
  label(run.measurement);
  if (plan.phases.empty() && !companion_) check_achieved_clocks(plan.setting, run.measurement);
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
  if (late_failure_) std::rethrow_exception(std::exchange(late_failure_, nullptr));
}

}  // namespace perwatt
