#include "measure/clock_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "controls/knob.hpp"
#include "core/parse.hpp"
#include "job/rank.hpp"

namespace perwatt {
namespace {

constexpr double request_tolerance = 0.03;

/// A clock in kHz, or one of Slurm's words for a step of the hardware.
std::optional<double> kilohertz_of(const std::string& word, const std::vector<double>& steps) {
  const std::string name = lower_case(word);
  if (steps.empty() || parse_number(word)) return parse_number(word);
  if (name == "low") return steps.front();
  if (name == "medium") return steps[(steps.size() - 1) / 2];
  if (name == "highm1") return steps[std::max<std::size_t>(steps.size(), 2) - 2];
  return name == "high" ? std::optional{steps.back()} : std::nullopt;
}

/// The clocks that honour a request such as 2000000 or 1200000-2000000:OnDemand, in kHz. Slurm
/// may round to a neighbouring step, and the top step lets a CPU boost.
std::optional<Span> clocks_that_honour(const std::string& request, const Path& policy) {
  std::vector<double> steps;
  for (const auto& step :
       split(read_text(policy / "scaling_available_frequencies").value_or(""), ' '))
    steps.push_back(parse_number(step).value_or(0));
  std::ranges::sort(steps);
  const auto ends = split(request.substr(0, request.find(':')), '-');
  const auto low = ends.empty() ? std::nullopt : kilohertz_of(ends.front(), steps);
  const auto high = ends.empty() ? std::nullopt : kilohertz_of(ends.back(), steps);
  if (!low || !high) return std::nullopt;
  if (steps.empty()) return Span{*low, *high};
  const auto below = std::ranges::upper_bound(steps, *low);
  const auto above = std::ranges::lower_bound(steps, *high);
  return Span{below == steps.begin() ? steps.front() : below[-1],
              above >= steps.end() - 1 ? HUGE_VAL : *above};
}

bool is_within(std::optional<double> clock, Span span) {
  return clock >= span.lowest * (1 - request_tolerance) &&
         clock <= span.highest * (1 + request_tolerance);
}

Path policy_of(const Host& host, int cpu) {
  Path link = host.cpu_folder(cpu) / "cpufreq";
  if (read_text(link / "scaling_driver")) return link;
  return host.path(fmt::format("/sys/devices/system/cpu/cpufreq/policy{}", cpu));
}

}  // namespace

std::optional<std::string> why_slurms_clock_failed(const Host& host, const WorkPlacement& placement,
                                                   const Measurement& measurement) {
  if (!placement.includes_this_host) return std::nullopt;
  const auto request =
      placement.cpu_freq || !own_rank() ? placement.cpu_freq : own_rank()->cpu_freq;
  if (!request) return std::nullopt;
  const Path policy = policy_of(host, *host.work_cpus().begin());
  const auto wanted = clocks_that_honour(*request, policy);
  if (!wanted) return std::nullopt;
  const auto driver = read_text(policy / "scaling_driver");
  if (!driver)
    return fmt::format("Slurm cannot honour --cpu-freq={}: the node has no cpufreq driver",
                       *request);

  const auto gauge = std::ranges::find(measurement.gauges, "cpu_clock_mhz", &GaugeResult::name);
  if (placement.cpu_freq) {
    // Slurm has undone that step's clock by now, so only the samples can show it.
    if (gauge != measurement.gauges.end() &&
        (is_within(gauge->lowest * 1e3, *wanted) || is_within(gauge->highest * 1e3, *wanted)))
      return std::nullopt;
    return fmt::format(
        "the clock was never seen at --cpu-freq={}, which Slurm may have ignored; give srun with "
        "--launcher to learn why",
        *request);
  }
  const auto achieved =
      gauge == measurement.gauges.end() ? std::nullopt : std::optional{gauge->mean * 1e3};
  // A CPU that is idle or hot may run below a clock that was set.
  const bool is_pinned = read_text(policy / "scaling_governor") == "userspace";
  const auto limit = read_integer(policy / (is_pinned ? "scaling_setspeed" : "scaling_max_freq"));
  const bool is_too_fast = achieved > wanted->highest * (1 + request_tolerance);
  if (is_within(achieved, *wanted) || (is_within(limit, *wanted) && !is_too_fast))
    return std::nullopt;

  const auto governors = read_text(policy / "scaling_available_governors").value_or("");
  return fmt::format(
      "Slurm ignored --cpu-freq={}, and the clock stayed at {}: {}", *request,
      megahertz.format(std::round(achieved.value_or(limit.value_or(0)) / 1e3)),
      governors.find("userspace") == std::string::npos
          ? fmt::format("it needs the userspace governor, which {} lacks", *driver)
          : "it needs tasks that are bound to CPUs, and UserSpace among its CpuFreqGovernors");
}

}  // namespace perwatt
