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

DeviceControl clock_dial(const Host& host, const Policy& policy) {
  const LimitFiles limits = cpufreq::limits_of(host, policy.name);
  DeviceControl dial{.cpus = policy.cpus,
                     .driver = policy.driver,
                     .range = policy.hardware,
                     .steps = policy.steps,
                     .read_back = [limits] { return limits.read(); },
                     .boost_step = boost_step(policy)};
  dial.save = [&host, policy] { return std::vector{cpufreq::save_requests(host, policy)}; };
  dial.probe = [&host](std::vector<SavedState>& saved) { cpufreq::probe_requests(host, saved); };
  dial.notice = cpufreq::notice_of_hidden_limit(host, {policy});
  dial.set = [&host, limits, name = policy.name](double value) {
    cpufreq::require_online(host, name);
    limits.pin(value);
  };
  if (policy.steps.empty() && cpufreq::is_boost_off(host, policy))
    dial.highest_with_boost = beyond_any_cpu_mhz;
  return dial;
}

/// Setting both limits works with every driver and governor, and leaves the governor and its
/// preferences alone.
Probe<std::vector<DeviceControl>> find_clocks(const Host& host) {
  const CpuSet ours = host.job_cpus();
  const CpuSet of_step = host.step_cpus();
  auto policies = cpufreq::online_policies(host);
  std::erase_if(policies, [&](const Policy& p) { return intersection(p.cpus, of_step).empty(); });
  std::vector<DeviceControl> dials;
  for (const Policy& policy : policies) {
    if (auto why = cpufreq::why_limits_unwritable(policy)) return *why;
    dials.emplace_back(clock_dial(host, policy)).foreign_cpus =
        difference(policy.clock_domain, ours);
  }
  if (auto why = cpufreq::why_requests_are_hidden(host, policies)) return *why;
  return dials;
}

const Registration<Knob> cpu_clock_knob{
    {"cpu-clock", &megahertz, find_clocks, cpufreq::why_no_policy}};

}  // namespace
}  // namespace perwatt
