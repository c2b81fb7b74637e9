#pragma once

#include <optional>
#include <string>

#include "core/host.hpp"

namespace perwatt {

/// Where a result comes from.
struct Machine {
  std::string hostname;
  std::string kernel;
  std::string architecture;
  std::string cpu_model;
  std::size_t online_cpus = 0;
  std::string job_cpus;
  /// Set if the sensors and controls were stand-ins under this folder.
  std::optional<std::string> sysroot;
};

[[nodiscard]] Machine describe_machine(const Host& host);

}  // namespace perwatt
