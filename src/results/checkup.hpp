#pragma once

#include <string>
#include <vector>

#include "core/probe.hpp"

namespace perwatt {

/// Whether one sensor, knob or back end works here: its description, or why not.
struct Finding {
  std::string name;
  Probe<std::string> state;
  /// It changes nothing for the user, like a spare route to a meter or hardware that the node
  /// lacks. The short report gives only its name.
  bool is_minor = false;
};

/// The result of `doctor`.
struct Checkup {
  /// What a total on this node covers, what can be set, and the one thing to do next.
  struct Summary {
    std::string meters;
    std::string knobs;
    std::string next_step;
  };

  Summary summary;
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
