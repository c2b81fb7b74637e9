#pragma once

#include <string>
#include <string_view>

#include "core/probe.hpp"

namespace perwatt {

/// A platform on which workloads run. Each registers itself.
struct Backend {
  std::string_view name;
  /// Describes the hardware that it would use.
  Probe<std::string> (*probe)();
};

/// Throws, naming the remedy, unless that back end works here.
void require_backend(std::string_view name);

}  // namespace perwatt
