#include "harness/harness.hpp"

#include <algorithm>

namespace perwatt {
namespace {

constexpr Seconds checkpoint_interval{1};

/// Adds the figures of the median repeat.
WorkloadResult concluded(WorkloadResult result, const std::vector<Measurement>& measurements,
                         double flops) {
  std::vector<const Measurement*> by_time;
  by_time.reserve(measurements.size());
  for (const Measurement& measurement : measurements) by_time.push_back(&measurement);
  // Of an even number the slower middle one, so that time and energy come from one real run.
  const auto middle = by_time.begin() + std::ssize(by_time) / 2;
  std::ranges::nth_element(by_time, middle, {}, &Measurement::time);
  result.measurement = **middle;
  if (!result.verified) return result;
  result.gflops = flops / 1e9 / result.time().value;
  if (const auto energy = result.energy()) result.gflops_per_w = flops / 1e9 / energy->value;
  return result;
}

}  // namespace

WorkloadResult run_workload(const Workload& workload, const Cluster& cluster, int repeats) {
  WorkloadResult result{.backend = workload.backend, .verified = true, .is_finished = false};
  std::vector<Measurement> measurements;
  Seconds saved = now();
  for (int repeat = 0; repeat < repeats && result.verified; ++repeat) {
    if (repeat > 0 && workload.checkpoint && cluster.is_first() &&
        (repeat == 1 || now() - saved > checkpoint_interval)) {
      workload.checkpoint(concluded(result, measurements, workload.flops));
      saved = now();
    }
    workload.prepare();
    result.measurement = cluster.measure([&] { result.batch = workload.execute(); });
    measurements.push_back(result.measurement);
    result.times.push_back(result.time());
    result.energies.push_back(result.energy());
    const double error = workload.error();
    result.verified = error < workload.error_limit;
    result.error = result.verified ? std::max(result.error, error) : error;
  }
  result.is_finished = true;
  return concluded(std::move(result), measurements, workload.flops);
}

}  // namespace perwatt
