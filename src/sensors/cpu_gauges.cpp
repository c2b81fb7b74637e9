#include <fmt/format.h>

#include <utility>
#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "sensors/msr_device.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

using Read = std::function<std::optional<double>()>;

/// Reading a CPU's clock interrupts it, so a few stand for the rest.
constexpr std::size_t watched_cpus = 4;
constexpr std::uint32_t time_stamp_counter = 0x10;
constexpr std::uint32_t mperf = 0xE7;
constexpr std::uint32_t aperf = 0xE8;
constexpr std::uint32_t perf_status = 0x198;

/// The mean clock while the CPU was not idle, since the last call: TSC rate · ΔAPERF / ΔMPERF.
/// There is no reading if it was idle for over 90% of the time.
Read busy_clock(const MsrDevice& device) {
  struct Counts {
    Seconds time;
    std::uint64_t ticks, reference, actual;
  };
  const auto count = [device] {
    return Counts{now(), device.read(time_stamp_counter).value_or(0),
                  device.read(mperf).value_or(0), device.read(aperf).value_or(0)};
  };
  return [count, last = count()]() mutable -> std::optional<double> {
    const Counts before = std::exchange(last, count());
    const auto ticks = static_cast<double>(last.ticks - before.ticks);
    const auto reference = static_cast<double>(last.reference - before.reference);
    if (reference <= ticks / 10 || reference > ticks * 2) return std::nullopt;
    return ticks / (last.time - before.time).value *
           static_cast<double>(last.actual - before.actual) / reference / 1e6;
  };
}

Read kernel_clock(const Host& host, int cpu) {
  const Path policy = host.path(fmt::format("/sys/devices/system/cpu/cpufreq/policy{}", cpu));
  for (const Path& folder : {host.cpu_folder(cpu) / "cpufreq", policy}) {
    for (const char* file : {"cpuinfo_avg_freq", "scaling_cur_freq"}) {
      SensorSet one;
      add_gauge_file(one, "", folder / file, 1e-3);
      if (!one.gauges.empty()) return one.gauges[0].read;
    }
  }
  return {};
}

Read core_voltage(const MsrDevice& device) {
  return [device]() -> std::optional<double> {
    const auto steps = static_cast<double>(device.read(perf_status).value_or(0) >> 32 & 0xFFFF);
    return steps > 0 ? std::optional{steps / 8192} : std::nullopt;
  };
}

void add_mean(SensorSet& set, std::string name, std::vector<Read> readers, std::string knob) {
  if (readers.empty()) return;
  const auto read = [readers = std::move(readers)]() -> std::optional<double> {
    std::vector<double> values;
    for (const Read& reader : readers) {
      if (const auto value = reader()) values.push_back(*value);
    }
    return values.empty() ? std::nullopt : std::optional{mean(values)};
  };
  set.gauges.push_back({std::move(name), read, std::move(knob)});
}

/// Intel's driver counts the times that heat has slowed a CPU.
void add_throttle(const ProbeContext& context, const std::vector<int>& cpus) {
  std::vector<Path> counters;
  for (const int cpu : cpus) {
    for (const char* file : {"core_throttle_count", "package_throttle_count"}) {
      const Path counter = context.host.cpu_folder(cpu) / "thermal_throttle" / file;
      if (read_integer(counter)) counters.push_back(counter);
    }
  }
  if (counters.empty()) return;
  const auto total = [counters] {
    std::int64_t sum = 0;
    for (const Path& counter : counters) sum += read_integer(counter).value_or(0);
    return sum;
  };
  context.found.throttles.push_back({"cpu", [total, last = total()]() mutable {
                                       const std::int64_t before = std::exchange(last, total());
                                       return last > before
                                                  ? std::vector<std::string>{"temperature"}
                                                  : std::vector<std::string>{};
                                     }});
}

void add_package_gauges(const ProbeContext& context) {
  int number = 0;
  for (const Path& chip : list_folder(context.host.path("/sys/class/hwmon"), "hwmon")) {
    if (const auto name = read_text(chip / "name"); name != "coretemp" && name != "k10temp")
      continue;
    add_gauge_file(context.found, fmt::format("cpu-{}_temperature_c", number++),
                   chip / "temp1_input", 1e-3);
  }
  for (const Path& domain :
       list_folder(context.host.path("/sys/devices/system/cpu/intel_uncore_frequency"), "")) {
    const auto words = split(domain.filename().string(), '_');
    const auto package =
        words.size() == 4 ? parse_integer(words[1]) : read_integer(domain / "package_id");
    const bool serves_cores = read_text(domain / "agent_types") != "io";
    if (!package || !context.others.job_uses(*package) || !serves_cores) continue;
    add_gauge_file(context.found, domain.filename().string() + "_uncore_clock_mhz",
                   domain / "current_freq_khz", 1e-3, "uncore-clock");
  }
}

void probe_cpu_gauges(const ProbeContext& context) {
  const CpuSet job = context.host.work_cpus();
  const std::vector<int> all{job.begin(), job.end()};
  std::vector<int> cpus(std::min(all.size(), watched_cpus));
  std::vector<Read> clocks;
  std::vector<Read> voltages;
  for (std::size_t i = 0; i < cpus.size(); ++i) {
    cpus[i] = all[i * all.size() / cpus.size()];
    const MsrDevice device{context.host, cpus[i]};
    const bool has_counts =
        device.read(aperf) > 0U && device.read(mperf) > 0U && device.read(time_stamp_counter) > 0U;
    if (Read clock = has_counts ? busy_clock(device) : kernel_clock(context.host, cpus[i]))
      clocks.push_back(std::move(clock));
    if (core_voltage(device)()) voltages.push_back(core_voltage(device));
  }
  add_mean(context.found, "cpu_clock_mhz", std::move(clocks), "cpu-clock");
  add_mean(context.found, "cpu_voltage_v", std::move(voltages), "");
  add_package_gauges(context);
  add_throttle(context, cpus);
}

const Registration<SensorSource> cpu_gauges_source{
    {.name = "cpu-gauges", .rank = 19, .probe = probe_cpu_gauges}};

}  // namespace
}  // namespace perwatt
