#include "measure/runner.hpp"

#include <algorithm>

#include "measure/meter.hpp"
#include "sensors/sensor_set.hpp"

namespace perwatt {

Runner::Runner(const Host& host, Request request)
    : request_(std::move(request)),
      input_(request_.is_repeated ? std::optional<RepeatableInput>{std::in_place} : std::nullopt),
      controls_(resolve_parameters(request_.parameters, host, request_.reach, warnings_)),
      session_(host, controls_),
      sensors_(open_sensors(host)) {
  std::ranges::copy(session_.recovered(), std::back_inserter(warnings_));
}

Run Runner::run(const Setting& setting) {
  RegionChannel regions;
  Invocation invocation = invocation_for(request_.command, setting);
  invocation.environment.insert(regions.address());
  if (input_) invocation.input = input_->rewind();
  session_.apply(setting);
  const auto mismatch_before = session_.mismatch(setting);

  Meter meter{sensors_, &regions};
  Run run = run_child(invocation, signals_);
  run.measurement = meter.stop();

  auto& warnings = run.measurement.warnings;
  warnings.insert(warnings.begin(), warnings_.begin(), warnings_.end());
  run.setting_error = mismatch_before ? mismatch_before : session_.mismatch(setting);
  if (run.setting_error) {
    warnings.push_back(*run.setting_error +
                       (mismatch_before ? ": the firmware or driver imposes a limit of its own."
                                        : ": something else changed it during the run."));
  }
  if (input_) input_->require_no_piped_data();
  return run;
}

}  // namespace perwatt
