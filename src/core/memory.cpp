#include "core/memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <limits>

#include "core/parse.hpp"
#include "core/process_tree.hpp"

namespace perwatt {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

struct CgroupLayout {
  const char* mount;
  const char* controller;
  const char* limit;
  const char* usage;
  const char* cache_prefix;
};

constexpr CgroupLayout cgroup_layouts[] = {
    {"/sys/fs/cgroup", "", "memory.max", "memory.current", ""},
    {"/sys/fs/cgroup", "", "memory.high", "memory.current", ""},
    {"/sys/fs/cgroup/memory", "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"},
};

/// The number after `key` in a file of "key number" lines.
std::optional<double> field(const Path& file, const std::string& key) {
  const std::string rest = read_field(file, key).value_or("");
  return parse_number(rest.substr(0, rest.find(' ')));
}

void tighten(MemoryBudget& budget, double limit, double available, const char* bound_by) {
  budget.limit = std::min(budget.limit, limit);
  if (available >= budget.available) return;
  budget.available = std::max(available, 0.0);
  budget.bound_by = bound_by;
}

/// A limit on any ancestor binds too: Slurm puts it on the job, above the task's own group.
void apply_cgroups(MemoryBudget& budget, const Host& host, const CgroupLayout& layout) {
  auto own_groups = read_cgroup_paths("/proc/self/cgroup");
  for (Path group = own_groups[layout.controller];; group = group.parent_path()) {
    const Path folder = host.path(layout.mount) / group;
    if (const auto bytes = read_integer(folder / layout.limit)) {
      auto used = static_cast<double>(read_integer(folder / layout.usage).value_or(0));
      for (const std::string cache : {"inactive_file", "active_file"}) {
        used -= field(folder / "memory.stat", layout.cache_prefix + cache).value_or(0);
      }
      const auto limit = static_cast<double>(*bytes);
      tighten(budget, limit, limit - std::max(used, 0.0), "the job's cgroup limit");
    }
    if (group.empty()) return;
  }
}

void apply_rlimit(MemoryBudget& budget, decltype(RLIMIT_AS) resource, const std::string& usage) {
  rlimit found{};
  if (::getrlimit(resource, &found) != 0 || found.rlim_cur == RLIM_INFINITY) return;
  const auto limit = static_cast<double>(found.rlim_cur);
  const double used = 1024 * field("/proc/self/status", usage).value_or(0);
  tighten(budget, limit, limit - used, "the process's ulimit");
}

}  // namespace

MemoryBudget memory_budget(const Host& host) {
  MemoryBudget budget{.limit = unlimited, .available = unlimited};
  tighten(budget, 1024 * field("/proc/meminfo", "MemTotal:").value_or(unlimited),
          1024 * field("/proc/meminfo", "MemAvailable:").value_or(unlimited),
          "the machine's free memory");
  for (const auto& layout : cgroup_layouts) apply_cgroups(budget, host, layout);
  apply_rlimit(budget, RLIMIT_AS, "VmSize:");
  apply_rlimit(budget, RLIMIT_DATA, "VmData:");
  return budget;
}

}  // namespace perwatt
