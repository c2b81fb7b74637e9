#pragma once

#include <string>
#include <vector>

#include "controls/limit_files.hpp"

namespace perwatt::cpufreq {

/// A group of CPUs with one set of clock limits. Clocks are in MHz.
struct Policy {
  std::string name;
  Path folder;
  std::string driver;
  CpuSet cpus;
  /// Every online CPU that runs off the same clock, with other policies too.
  CpuSet clock_domain;
  Span hardware;
  /// Highest first; empty where the driver takes any value.
  std::vector<double> steps;
};

[[nodiscard]] Path policy_folder(const Host& host, const std::string& name);
[[nodiscard]] std::vector<Policy> online_policies(const Host& host);

[[nodiscard]] LimitFiles limits_of(const Host& host, const std::string& policy);
/// Their restorer is registered here, since two knobs save them.
[[nodiscard]] SavedState save_limits(const Host& host, const std::string& policy);

[[nodiscard]] Unavailable why_no_policy(const Host& host);

}  // namespace perwatt::cpufreq
