#include "commands/suite/node_runs.hpp"

#include <fmt/format.h>

#include <cmath>

#include "commands/suite/steadiness.hpp"
#include "sensors/sensor_set.hpp"

namespace perwatt {
namespace {

class WarmUp {
 public:
  WarmUp(const SuiteRules& rules, Seconds settling)
      // The meter command is left out, because each run starts its own.
      : sensors_(open_sensors(rules.host)), settling_(settling), steadiness_(settling) {
    std::erase_if(sensors_.gauges,
                  [](const Gauge& gauge) { return !gauge.name.ends_with("_temperature_c"); });
  }

  /// Once the warm-up is over, this keeps returning true.
  bool is_over() {
    const Seconds time = now() - start_;
    if (is_over_ || time < next_reading_) return is_over_;
    next_reading_ = time + settling_ * (1 / 30.0);
    std::vector<double> celsius;
    for (const Gauge& gauge : sensors_.gauges)
      celsius.push_back(gauge.read().value_or(std::nan("")));
    steadiness_.add(time, std::move(celsius));
    is_over_ = is_steady() || time >= settling_ * (sensors_.gauges.empty() ? 1 : 20);
    return is_over_;
  }

  [[nodiscard]] bool is_steady() const { return steadiness_.is_steady(); }

 private:
  SensorSet sensors_;
  Seconds settling_, start_ = now(), next_reading_;
  Steadiness steadiness_;
  bool is_over_ = false;
};

struct DeviceLoad {
  std::optional<BenchmarkRun> run;
  bool started_warm = false;
  std::optional<SuiteScore> counted;
};

}  // namespace

JointLoad load_together(const SuiteRules& rules, const cli::Benchmark& benchmark, SuiteNode& node,
                        const Setting& setting, Seconds settling) {
  WarmUp warm_up{rules, settling};
  std::vector<DeviceLoad> loads(node.devices.size());
  while (
      !std::ranges::all_of(loads, [](const DeviceLoad& own) { return own.counted.has_value(); })) {
    const bool is_warm = warm_up.is_over();
    for (std::size_t device = 0; device < loads.size(); ++device) {
      DeviceLoad& own = loads[device];
      if (own.run && !own.run->has_ended()) continue;
      if (own.run) {
        const SuiteScore score = own.run->score(node.warnings);
        if (!score.failure.empty() || !score.energy) {
          return {.failure = fmt::format(
                      "{} failed on the {} of {}. {}", benchmark.name, score.device.label(),
                      node.name,
                      score.failure.empty() ? "Its energy was not measured." : score.failure)};
        }
        if (own.started_warm && !own.counted) own.counted = score;
      }
      own.run.emplace(rules, benchmark, node.devices[device], node.devices, setting);
      own.started_warm = is_warm;
    }
    pause_unless_interrupted(rules.signals);
  }
  JointLoad load{.is_steady = warm_up.is_steady()};
  for (const DeviceLoad& own : loads) load.scores.push_back(*own.counted);
  return load;
}

}  // namespace perwatt
