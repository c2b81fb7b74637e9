#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/host.hpp"
#include "core/units.hpp"

namespace perwatt::cpufreq {

using Kilohertz = std::int64_t;

struct Limits {
  Kilohertz min = 0;
  Kilohertz max = 0;

  bool operator==(const Limits&) const = default;
};

/// A group of CPUs with one set of clock limits.
struct Policy {
  Path folder;
  std::string driver;
  CpuSet cpus;
  /// Every online CPU that runs off the same clock, with other policies too.
  CpuSet clock_domain;
  Limits hardware;
  /// Highest first; empty where the driver takes any value.
  std::vector<Kilohertz> steps;
};

[[nodiscard]] Path policy_folder(const Host& host, const std::string& name);
[[nodiscard]] std::vector<Policy> online_policies(const Host& host);

[[nodiscard]] std::optional<Limits> read_limits(const Path& folder);

/// Writes in an order that never puts min above max, which older kernels refuse. Tries both files
/// even if one fails, and then throws.
void write_limits(const Host& host, const Path& folder, Limits limits);

/// Newer kernels apply limits a moment after the write. False if they are not there by `deadline`.
bool await_limits(const Path& folder, Limits limits, Seconds deadline);

}  // namespace perwatt::cpufreq
