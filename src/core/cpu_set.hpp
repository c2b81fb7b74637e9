#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "core/file.hpp"

namespace perwatt {

/// A set of logical CPUs, numbered as the kernel does.
using CpuSet = std::set<int>;

/// Reads both of the kernel's spellings, "0-3,8" and "0 1 2 3 8". Malformed text gives no CPUs.
[[nodiscard]] CpuSet parse_cpu_set(std::string_view text);
[[nodiscard]] CpuSet read_cpu_set(const Path& path);
/// A cgroup's effective cpuset, in v1 or v2: none if it has no such file, and empty if unreadable.
[[nodiscard]] std::optional<CpuSet> read_effective_cpus(const Path& cgroup);

/// Writes the kernel's list format, such as "0-3,8".
[[nodiscard]] std::string format_cpu_set(const CpuSet& cpus);

/// The CPUs on which a thread may run; none if it has ended. The default is the caller.
[[nodiscard]] CpuSet affinity_mask(int thread = 0);

/// The union of the masks of this process's threads. The caller's own mask would be a single core
/// in a program that OpenMP has bound.
[[nodiscard]] CpuSet cpus_of_process();

[[nodiscard]] CpuSet intersection(const CpuSet& a, const CpuSet& b);
[[nodiscard]] CpuSet difference(const CpuSet& from, const CpuSet& without);

}  // namespace perwatt
