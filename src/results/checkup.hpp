#pragma once

#include <string>
#include <vector>

#include "core/probe.hpp"

namespace perwatt {

/// Whether one sensor, knob or back end works here: its description, or why not.
struct Finding {
  std::string name;
  Probe<std::string> state;
};

/// The result of `doctor`.
struct Checkup {
  std::vector<Finding> sensors;
  std::vector<Finding> knobs;
  std::vector<Finding> backends;
  std::vector<std::string> warnings;
  /// Lines for systemd-tmpfiles that grant all that lacks only permission.
  std::vector<std::string> rules;
  /// What to try first on this machine.
  std::string next_command;
};

}  // namespace perwatt
