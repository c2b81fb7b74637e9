#include <cmath>

#include "controls/cpufreq_requests.hpp"
#include "core/registry.hpp"

namespace perwatt {
namespace {

using cpufreq::Policy;

/// While boost is off, most drivers do not tell how far it would reach.
constexpr double beyond_any_cpu_mhz = 10'000;

/// In a list of steps, the top one stands for the whole boost range: on Intel it is 1 MHz above
/// the next, and on AMD it lies below the hardware's maximum.
std::optional<double> boost_step(const Policy& policy) {
  const auto& steps = policy.steps;
  const bool has_one = steps.size() > 1 &&
                       (std::round(steps[0] - steps[1]) == 1 || steps[0] < policy.hardware.highest);
  return has_one ? std::optional{steps[0]} : std::nullopt;
}

DeviceControl clock_control(const Host& host, const Policy& policy) {
  const LimitFiles limits = cpufreq::limits_of(host, policy.name);
  DeviceControl control{.cpus = policy.cpus,
                        .driver = policy.driver,
                        .range = policy.hardware,
                        .steps = policy.steps,
                        .read_back = [limits] { return limits.read(); },
                        .boost_step = boost_step(policy)};
  control.save = [&host, policy] { return std::vector{cpufreq::save_requests(host, policy)}; };
  control.probe = [&host](std::vector<SavedState>& saved) { cpufreq::probe_requests(host, saved); };
  control.notice = cpufreq::notice_of_hidden_limit(host, {policy});
  control.set = [&host, limits, name = policy.name](double value) {
    cpufreq::require_online(host, name);
    limits.pin(value);
  };
  if (policy.steps.empty() && cpufreq::is_boost_off(host, policy))
    control.highest_with_boost = beyond_any_cpu_mhz;
  return control;
}

/// Setting both limits works with every driver and governor, and leaves the governor and its
/// preferences alone.
Probe<std::vector<DeviceControl>> find_clocks(const Host& host) {
  const CpuSet ours = host.job_cpus();
  const CpuSet of_step = host.step_cpus();
  auto policies = cpufreq::online_policies(host);
  std::erase_if(policies, [&](const Policy& p) { return intersection(p.cpus, of_step).empty(); });
  std::vector<DeviceControl> controls;
  for (const Policy& policy : policies) {
    if (auto why = cpufreq::why_limits_unwritable(policy)) return *why;
    controls.emplace_back(clock_control(host, policy)).foreign_cpus =
        difference(policy.clock_domain, ours);
  }
  if (auto why = cpufreq::why_requests_are_hidden(host, policies)) return *why;
  return controls;
}

const Registration<Knob> cpu_clock_knob{{.name = "cpu-clock",
                                         .unit = &megahertz,
                                         .device = KnobDevice::cpu,
                                         .effect = Effect::core_clock,
                                         .why_absent = cpufreq::why_no_policy,
                                         .gauge_suffix = "cpu_clock_mhz",
                                         .may_hide_limits = true}};
const Registration<KnobDriver> cpu_clock_driver{{"cpu-clock", find_clocks}};

}  // namespace
}  // namespace perwatt
