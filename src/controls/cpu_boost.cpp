#include <algorithm>
#include <cstdio>
#include <memory>

#include "controls/cpufreq_requests.hpp"
#include "core/parse.hpp"
#include "core/registry.hpp"

namespace perwatt {
namespace {

using cpufreq::Policy;

constexpr const char* cpu_folder = "/sys/devices/system/cpu";
constexpr const char* inverted_switch = "no_turbo";
constexpr const char* global_switch = "boost";
constexpr const char* least_percent_file = "/sys/devices/system/cpu/intel_pstate/min_perf_pct";

Path switch_file(const Host& host, const std::string& device) {
  if (device == inverted_switch) return host.path(cpu_folder) / "intel_pstate/no_turbo";
  if (device == global_switch) return host.path(cpu_folder) / "cpufreq/boost";
  return cpufreq::policy_folder(host, device) / "boost";
}

/// The policies whose upper requests a switch overwrites. That is what cppc_cpufreq and the
/// kernel's generic switch do, so it is assumed of every driver but those known not to.
std::vector<Policy> overwritten_by(const std::string& device, std::vector<Policy> policies) {
  std::erase_if(policies, [&](const Policy& policy) {
    return device == inverted_switch || policy.driver == "acpi-cpufreq" ||
           policy.driver.starts_with("amd-pstate");
  });
  return policies;
}

/// Switching turbo off lowers intel_pstate's minimum to the base clock, for good. That can happen
/// only where the site has raised it.
std::optional<std::int64_t> raised_least_percent(const Host& host, const Policy& policy) {
  const auto percent = read_integer(host.path(least_percent_file));
  const double unraised = 100 * policy.hardware.lowest / policy.hardware.highest + 1;
  return percent && static_cast<double>(*percent) > unraised ? percent : std::nullopt;
}

/// The requests come before the switch, so that they are restored after it.
std::vector<SavedState> save_switch(const Host& host, const std::string& device,
                                    const std::vector<Policy>& policies) {
  std::vector<SavedState> saved;
  for (const Policy& policy : overwritten_by(device, policies))
    saved.push_back(cpufreq::save_requests(host, policy));
  saved.push_back({"cpu-boost", device, {{"value", read_setting(switch_file(host, device))}}});
  if (const auto percent = raised_least_percent(host, policies[0]))
    saved.back().values["min_perf_pct"] = *percent;
  return saved;
}

std::optional<Unavailable> why_no_switching(const Host& host, const std::string& device,
                                            const std::vector<Policy>& policies) {
  const Path file = switch_file(host, device);
  const Path pattern = device.starts_with("policy")
                           ? Path{cpu_folder} / "cpufreq/policy*/boost"
                           : Path{cpu_folder} / file.parent_path().filename() / device;
  if (auto why = why_unwritable(file, pattern)) return why;
  if (raised_least_percent(host, policies[0])) {
    if (auto why = why_unwritable(host.path(least_percent_file), least_percent_file)) return why;
  }
  const auto overwritten = overwritten_by(device, policies);
  for (const Policy& policy : overwritten) {
    if (auto why = cpufreq::why_limits_unwritable(policy)) return why;
  }
  return cpufreq::why_requests_are_hidden(host, overwritten);
}

DeviceControl boost_control(const Host& host, const std::string& device,
                            const std::vector<Policy>& policies) {
  const Path file = switch_file(host, device);
  const double on = device == inverted_switch ? 0 : 1;
  DeviceControl control{.driver = policies[0].driver, .range = {0, 1}, .steps = {1, 0}};
  for (const Policy& policy : policies) {
    control.cpus.insert(policy.cpus.begin(), policy.cpus.end());
    control.foreign_cpus.merge(difference(policy.clock_domain, host.job_cpus()));
  }
  control.save = [&host, device, policies] { return save_switch(host, device, policies); };
  auto requests = std::make_shared<std::vector<SavedState>>();
  control.probe = [&host, requests](std::vector<SavedState>& saved) {
    cpufreq::probe_requests(host, saved);
    requests->assign(saved.begin(), saved.end() - 1);
  };
  control.notice = cpufreq::notice_of_hidden_limit(host, overwritten_by(device, policies));
  control.set = [&host, device, file, on, requests](double value) {
    cpufreq::require_online(host, device);
    host.write_setting(file, value == on ? "1" : "0");
    for (const SavedState& saved : *requests) cpufreq::renew_upper_request(host, saved);
  };
  control.read_back = [file, on]() -> std::optional<Span> {
    const auto value = read_integer(file);
    if (!value) return std::nullopt;
    const double state = static_cast<double>(*value) == on ? 1 : 0;
    return Span{state, state};
  };
  return control;
}

/// From Linux 6.6 to 6.10, acpi-cpufreq could leave each policy's switch at 0 while boost was on.
/// Writing 0 then does nothing, and to "restore" 0 after a 1 leaves boost off.
bool are_own_switches_doubtful(const Host& host, const std::vector<Policy>& policies) {
  const auto release = read_text(host.path("/proc/sys/kernel/osrelease")).value_or("");
  std::pair<int, int> version;
  std::sscanf(release.c_str(), "%d.%d", &version.first, &version.second);
  return version < std::pair{6, 11} && std::ranges::all_of(policies, [](const Policy& policy) {
           return policy.driver == "acpi-cpufreq" && read_integer(policy.folder / "boost") == 0;
         });
}

Probe<std::vector<DeviceControl>> find_own_switches(const Host& host,
                                                    const std::vector<Policy>& policies) {
  if (are_own_switches_doubtful(host, policies)) {
    return Unavailable{
        "Boost shows as on for the node and off for every CPU, and this kernel may have it wrong.",
        "An administrator can set it right by writing 0 and then 1 to "
        "/sys/devices/system/cpu/cpufreq/boost."};
  }
  std::vector<DeviceControl> controls;
  for (const Policy& policy : policies) {
    if (intersection(policy.cpus, host.step_cpus()).empty()) continue;
    if (auto why = why_no_switching(host, policy.name, {policy})) return *why;
    controls.push_back(boost_control(host, policy.name, {policy}));
  }
  return controls;
}

Probe<std::vector<DeviceControl>> find_switches(const Host& host) {
  const auto policies = cpufreq::online_policies(host);
  if (policies.empty()) return std::vector<DeviceControl>{};
  // A policy's own switch leaves other jobs alone, but is refused while the global one is off.
  const bool has_own = read_integer(switch_file(host, global_switch)) != 0 &&
                       std::ranges::all_of(policies, [](const Policy& p) {
                         return read_integer(p.folder / "boost").has_value();
                       });
  if (has_own) return find_own_switches(host, policies);
  for (const char* device : {inverted_switch, global_switch}) {
    if (!read_integer(switch_file(host, device))) continue;
    if (auto why = why_no_switching(host, device, policies)) return *why;
    return std::vector{boost_control(host, device, policies)};
  }
  return std::vector<DeviceControl>{};
}

void restore_switch(const Host& host, const SavedState& saved) {
  cpufreq::require_online(host, device_name(saved));
  restore_setting(host, switch_file(host, saved.device), saved.values.at("value"));
  if (saved.values.contains("min_perf_pct"))
    restore_setting(host, host.path(least_percent_file), saved.values.at("min_perf_pct"));
}

const Registration<Knob> cpu_boost_knob{{.name = "cpu-boost",
                                         .unit = &on_or_off,
                                         .device = KnobDevice::cpu,
                                         .effect = Effect::boost,
                                         .why_absent = cpufreq::why_no_policy}};
const Registration<KnobDriver> cpu_boost_driver{{"cpu-boost", find_switches}};
const Registration<Restorer> cpu_boost_restorer{{"cpu-boost", restore_switch}};

}  // namespace
}  // namespace perwatt
