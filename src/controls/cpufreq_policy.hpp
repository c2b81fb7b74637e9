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
  /// The highest comes first. The list is empty if the driver takes any value.
  std::vector<double> steps;
};

[[nodiscard]] Path policy_folder(const Host& host, const std::string& name);
[[nodiscard]] std::vector<Policy> online_policies(const Host& host);

[[nodiscard]] LimitFiles limits_of(const Host& host, const std::string& policy);
[[nodiscard]] std::optional<Unavailable> why_limits_unwritable(const Policy& policy);

/// Whether all CPUs of the policy are offline. It then keeps its settings, and takes no new ones.
[[nodiscard]] bool is_offline(const Host& host, const std::string& policy);
/// Throws DeviceOffline if the policy is offline.
void require_online(const Host& host, const std::string& policy);

[[nodiscard]] bool is_boost_off(const Host& host, const Policy& policy);

/// Explains why a cpufreq knob has found no device.
[[nodiscard]] Unavailable why_no_policy(const Host& host);

}  // namespace perwatt::cpufreq
