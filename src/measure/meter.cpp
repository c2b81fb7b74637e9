#include "measure/meter.hpp"

#include <ctime>

namespace perwatt {
namespace {

Seconds thread_cpu_time() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return {static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9};
}

}  // namespace

Meter::Meter(SensorSet& sensors, RegionChannel* regions)
    : recorder_(sensors, regions),
      sampler_([this](const std::stop_token& stop) { keep_sampling(stop); }) {}

// The cost of a sample ranges from microseconds (RAPL) to milliseconds (several GPUs), so the
// interval follows what the thread finds itself spending, wake-ups included.
void Meter::keep_sampling(const std::stop_token& stop) {
  constexpr double smoothing = 0.25;
  std::unique_lock lock{mutex_};
  Seconds cost;
  for (Seconds spent = thread_cpu_time();;) {
    wake_.wait_for(lock, stop, to_duration(recorder_.interval(cost)), [] { return false; });
    if (stop.stop_requested()) return;
    recorder_.sample();
    const Seconds before = std::exchange(spent, thread_cpu_time());
    cost += (spent - before - cost) * smoothing;
  }
}

Measurement Meter::stop() {
  const Seconds end = now();
  sampler_.request_stop();
  const std::scoped_lock between_samples{mutex_};
  return recorder_.finish(end);
}

}  // namespace perwatt
