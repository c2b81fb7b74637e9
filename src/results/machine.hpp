#pragma once

#include <optional>
#include <string>

#include "core/host.hpp"
#include "core/units.hpp"

namespace perwatt {

/// The batch job that a result belongs to. Outside one, only the user and the start are set.
struct JobRecord {
  std::string scheduler;
  std::string id;
  std::string user;
  std::string account;
  int restarts = 0;
  /// By the wall clock: the job's start if that is known, and else this command's.
  std::optional<Seconds> started;
};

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
  JobRecord job;
};

/// It asks the batch system nothing, so the start is this command's.
[[nodiscard]] Machine describe_machine(const Host& host);

}  // namespace perwatt
