#include "controls/cpufreq_policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <thread>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt::cpufreq {
namespace {

std::optional<Limits> read_pair(const Path& folder, const std::string& prefix) {
  const auto min = read_integer(folder / (prefix + "_min_freq"));
  const auto max = read_integer(folder / (prefix + "_max_freq"));
  if (!min || !max) return std::nullopt;
  return Limits{*min, *max};
}

std::vector<Kilohertz> read_steps(const Path& folder) {
  std::vector<Kilohertz> steps;
  for (const auto& word :
       split(read_text(folder / "scaling_available_frequencies").value_or(""), ' ')) {
    if (const auto step = parse_integer(word)) steps.push_back(*step);
  }
  std::ranges::sort(steps, std::greater{});
  return steps;
}

CpuSet clock_domain(const Host& host, const Path& folder, CpuSet cpus) {
  CpuSet domain = read_cpu_set(folder / "freqdomain_cpus");
  for (const int cpu : cpus) {
    domain.merge(read_cpu_set(host.path(
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu))));
  }
  domain.merge(cpus);
  return domain;
}

}  // namespace

Path policy_folder(const Host& host, const std::string& name) {
  return host.path("/sys/devices/system/cpu/cpufreq") / name;
}

std::vector<Policy> online_policies(const Host& host) {
  const CpuSet online = host.online_cpus();
  std::vector<Policy> policies;
  for (const Path& folder : list_folder(policy_folder(host, ""), "policy")) {
    const CpuSet cpus = read_cpu_set(folder / "affected_cpus");
    const auto hardware = read_pair(folder, "cpuinfo");
    if (cpus.empty() || !hardware) continue;
    policies.push_back({.folder = folder,
                        .driver = read_text(folder / "scaling_driver").value_or("cpufreq"),
                        .cpus = cpus,
                        .clock_domain = intersection(clock_domain(host, folder, cpus), online),
                        .hardware = *hardware,
                        .steps = read_steps(folder)});
  }
  return policies;
}

std::optional<Limits> read_limits(const Path& folder) { return read_pair(folder, "scaling"); }

void write_limits(const Host& host, const Path& folder, Limits limits) {
  std::array writes{std::pair{"scaling_min_freq", limits.min},
                    std::pair{"scaling_max_freq", limits.max}};
  if (limits.min > read_integer(folder / "scaling_max_freq")) std::ranges::reverse(writes);
  std::optional<std::string> first_failure;
  for (const auto& [file, value] : writes) {
    try {
      host.write_setting(folder / file, std::to_string(value));
    } catch (const Error& error) {
      if (!first_failure) first_failure = error.what();
    }
  }
  if (first_failure) throw Error(*first_failure);
}

bool await_limits(const Path& folder, Limits limits, Seconds deadline) {
  while (read_limits(folder) != limits) {
    if (now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::microseconds{500});
  }
  return true;
}

}  // namespace perwatt::cpufreq
