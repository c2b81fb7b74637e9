#include "controls/cpufreq_policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "core/packages.hpp"
#include "core/parse.hpp"
#include "core/text.hpp"

namespace perwatt::cpufreq {
namespace {

std::vector<double> read_steps(const Path& folder) {
  std::vector<double> steps;
  for (const auto& word :
       split(read_text(folder / "scaling_available_frequencies").value_or(""), ' ')) {
    if (const auto kilohertz = parse_number(word)) steps.push_back(*kilohertz / 1000);
  }
  std::ranges::sort(steps, std::greater{});
  return steps;
}

CpuSet clock_domain(const Host& host, const Path& folder, const CpuSet& cpus) {
  CpuSet domain = read_cpu_set(folder / "freqdomain_cpus");
  domain.merge(whole_cores(host, cpus));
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
    const auto hardware =
        LimitFiles{host, folder / "cpuinfo_min_freq", folder / "cpuinfo_max_freq"}.read();
    if (cpus.empty() || !hardware) continue;
    policies.push_back({.name = folder.filename(),
                        .folder = folder,
                        .driver = read_text(folder / "scaling_driver").value_or("cpufreq"),
                        .cpus = cpus,
                        .clock_domain = intersection(clock_domain(host, folder, cpus), online),
                        .hardware = *hardware,
                        .steps = read_steps(folder)});
  }
  return policies;
}

LimitFiles limits_of(const Host& host, const std::string& policy) {
  const Path folder = policy_folder(host, policy);
  return {host, folder / "scaling_min_freq", folder / "scaling_max_freq"};
}

std::optional<Unavailable> why_limits_unwritable(const Policy& policy) {
  for (const char* file : {"scaling_min_freq", "scaling_max_freq"}) {
    if (auto why = why_unwritable(policy.folder / file,
                                  "/sys/devices/system/cpu/cpufreq/policy*/scaling_m??_freq"))
      return why;
  }
  return std::nullopt;
}

bool is_offline(const Host& host, const std::string& policy) {
  const auto cpus = read_text(policy_folder(host, policy) / "affected_cpus");
  return cpus ? cpus->empty() : errno == EBUSY;
}

void require_online(const Host& host, const std::string& policy) {
  if (is_offline(host, policy))
    throw DeviceOffline(fmt::format("CPU {} is offline.", replaced(policy, "policy", "")));
}

bool is_boost_off(const Host& host, const Policy& policy) {
  const Path cpus = host.path("/sys/devices/system/cpu");
  return read_integer(cpus / "intel_pstate/no_turbo") == 1 ||
         read_integer(cpus / "cpufreq/boost") == 0 || read_integer(policy.folder / "boost") == 0;
}

Unavailable why_no_policy(const Host& host) {
  if (host.is_virtual_machine()) return no_control_in_virtual_machine();
  if (!online_policies(host).empty()) {
    return {"The cpufreq driver has no switch for boost on these CPUs.",
            "If they can boost, allow it in the firmware set-up (often called Turbo or Core "
            "Performance Boost), and reboot."};
  }
  return {"No cpufreq driver offers this control.",
          "Give power management to the operating system in the firmware set-up (often called OS "
          "control or OS DBPM), and reboot."};
}

}  // namespace perwatt::cpufreq
