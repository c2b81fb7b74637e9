#include <cmath>

#include "controls/cpufreq_policy.hpp"
#include "core/registry.hpp"

namespace perwatt {
namespace {

using cpufreq::Policy;

/// In a list of steps, the top one stands for the whole boost range: on Intel it is 1 MHz above
/// the next, and on AMD it lies below the hardware's maximum.
std::optional<double> boost_step(const Policy& policy) {
  const auto& steps = policy.steps;
  const bool has_one = steps.size() > 1 &&
                       (std::round(steps[0] - steps[1]) == 1 || steps[0] < policy.hardware.highest);
  return has_one ? std::optional{steps[0]} : std::nullopt;
}

/// Setting both limits works with every driver and governor, and leaves the governor and its
/// preferences alone.
Probe<std::vector<Dial>> find_clocks(const Host& host) {
  const CpuSet ours = host.job_cpus();
  std::vector<Dial> dials;
  for (const Policy& policy : cpufreq::online_policies(host)) {
    if (intersection(policy.cpus, host.step_cpus()).empty()) continue;
    for (const char* file : {"scaling_min_freq", "scaling_max_freq"}) {
      const auto why = why_unwritable(policy.folder / file,
                                      "/sys/devices/system/cpu/cpufreq/policy*/scaling_m??_freq");
      if (why) return *why;
    }
    const LimitFiles limits = cpufreq::limits_of(host, policy.name);
    dials.push_back(
        {.cpus = policy.cpus,
         .driver = policy.driver,
         .range = policy.hardware,
         .steps = policy.steps,
         .foreign_cpus = difference(policy.clock_domain, ours),
         .save = [&host,
                  name = policy.name] { return std::vector{cpufreq::save_limits(host, name)}; },
         .set = [limits](double value) { limits.pin(value); },
         .read_back = [limits] { return limits.read(); },
         .boost_step = boost_step(policy)});
  }
  return dials;
}

const Registration<Knob> cpu_clock_knob{
    {"cpu-clock", &megahertz, find_clocks, cpufreq::why_no_policy}};

}  // namespace
}  // namespace perwatt
