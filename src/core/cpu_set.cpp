#include "core/cpu_set.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <iterator>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

constexpr int kernel_cpu_limit = 8192;

}  // namespace

CpuSet parse_cpu_set(std::string_view text) {
  std::string list{text};
  std::ranges::replace(list, ' ', ',');
  CpuSet cpus;
  for (const auto& item : split(list, ',')) {
    const auto dash = item.find('-');
    const auto first = parse_integer(item.substr(0, dash));
    const auto last = dash == std::string::npos ? first : parse_integer(item.substr(dash + 1));
    if (!first || !last || *last < *first || *last >= kernel_cpu_limit) return {};
    for (auto cpu = *first; cpu <= *last; ++cpu) cpus.insert(static_cast<int>(cpu));
  }
  return cpus;
}

CpuSet read_cpu_set(const Path& path) { return parse_cpu_set(read_text(path).value_or("")); }

std::optional<CpuSet> read_effective_cpus(const Path& cgroup) {
  for (const char* name : {"cpuset.cpus.effective", "cpuset.effective_cpus"}) {
    std::error_code failure;
    if (exists(cgroup / name, failure) || failure) return read_cpu_set(cgroup / name);
  }
  return std::nullopt;
}

std::string format_cpu_set(const CpuSet& cpus) {
  std::vector<std::string> runs;
  for (const int first : cpus) {
    if (cpus.contains(first - 1)) continue;
    int last = first;
    while (cpus.contains(last + 1)) ++last;
    runs.push_back(last == first ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return join(runs, ",");
}

CpuSet affinity_mask(int thread) {
  std::array<cpu_set_t, kernel_cpu_limit / CPU_SETSIZE> mask{};
  if (::sched_getaffinity(thread, sizeof mask, mask.data()) != 0 && errno != ESRCH) {
    throw Error("Cannot read the CPU affinity: " + error_text(errno) + ".");
  }
  CpuSet cpus;
  const std::size_t count = CPU_COUNT_S(sizeof mask, mask.data());
  for (int cpu = 0; cpus.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.insert(cpu);
  }
  return cpus;
}

CpuSet cpus_of_process() {
  CpuSet cpus = affinity_mask();
  for (const Path& task : list_folder("/proc/self/task", ""))
    cpus.merge(affinity_mask(std::stoi(task.filename())));
  return cpus;
}

CpuSet intersection(const CpuSet& a, const CpuSet& b) {
  CpuSet both;
  std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
  return both;
}

CpuSet difference(const CpuSet& from, const CpuSet& without) {
  CpuSet rest;
  std::ranges::set_difference(from, without, std::inserter(rest, rest.end()));
  return rest;
}

}  // namespace perwatt
