#pragma once

#include <optional>
#include <string>

#include "core/host.hpp"
#include "core/units.hpp"

namespace perwatt {

/// A time of the wall clock, such as "2027-01-31T10:00:00Z".
[[nodiscard]] std::string utc_stamp(Seconds time);
[[nodiscard]] std::optional<Seconds> parse_utc_stamp(const std::string& text);

/// The batch job that a result belongs to. Outside one, only the user and the start are set.
struct JobRecord {
  std::string scheduler;
  std::string id;
  std::string user;
  std::string account;
  int restarts = 0;
  /// The wall-clock time at which the job started or, if that is unknown, this command did.
  std::optional<Seconds> started;

  void fields(auto& field) {
    field("id", id);
    field("user", user);
    field("account", account);
    field("started", started ? utc_stamp(*started) : "",
          [&](const std::string& text) { started = parse_utc_stamp(text); });
    field("scheduler", scheduler);
    field("restarts", restarts);
  }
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

  void fields(auto& field) {
    field("hostname", hostname);
    field("kernel", kernel);
    field("architecture", architecture);
    field("cpu_model", cpu_model);
    field("online_cpus", online_cpus);
    field("job_cpus", job_cpus);
    field.derived("simulated", sysroot.has_value());
    field("sysroot", sysroot);
  }
};

/// This does not query the batch system, so the job's start is given as this command's.
[[nodiscard]] Machine describe_machine(const Host& host);

}  // namespace perwatt
