#pragma once

#include <map>
#include <string>
#include <vector>

#include "measure/signals.hpp"

namespace perwatt {

struct Invocation {
  std::vector<std::string> command;
  /// Added to perwatt's own environment.
  std::map<std::string, std::string> environment;
  /// Takes the place of stdin.
  int input = 0;
};

/// Runs the command to its end, without a measurement. One that cannot start ends as in a shell:
/// with 127 if it is not found, else 126.
[[nodiscard]] Run run_child(const Invocation& invocation, Signals& signals);

}  // namespace perwatt
