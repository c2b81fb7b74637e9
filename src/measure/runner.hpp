#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controls/control_session.hpp"
#include "measure/parameters.hpp"
#include "measure/repeatable_input.hpp"
#include "measure/signals.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {

/// Runs one command under the meter, any number of times, at settings of the given parameters.
/// `host` must outlive it, and it must be made before any thread.
class Runner {
 public:
  struct Request {
    std::vector<std::string> command;
    std::vector<Parameter> parameters;
    Reach reach = Reach::job;
    bool is_repeated = false;
  };

  /// Checks all that can be checked beforehand. Changes no setting yet.
  Runner(const Host& host, Request request);

  [[nodiscard]] Run run(const Setting& setting);
  /// Puts the machine back. Throws Error if something stays changed.
  void close() { session_.close(); }

  /// With the values that a bare name stands for filled in.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return request_.parameters; }
  /// Call it before the first run.
  [[nodiscard]] Setting baseline() const { return baseline_setting(parameters(), controls_); }
  [[nodiscard]] SensorSet& sensors() { return sensors_; }
  [[nodiscard]] std::optional<int> interruption() { return signals_.interruption(); }

 private:
  Request request_;
  std::vector<std::string> warnings_;
  std::optional<RepeatableInput> input_;
  Controls controls_;
  Signals signals_;
  ControlSession session_;
  SensorSet sensors_;
};

}  // namespace perwatt
