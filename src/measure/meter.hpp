#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "measure/recorder.hpp"

namespace perwatt {

/// Measures from its construction to `stop`, sampling on a thread of its own.
class Meter {
 public:
  explicit Meter(SensorSet& sensors, RegionChannel* regions = nullptr);

  [[nodiscard]] Measurement stop();

 private:
  void keep_sampling(const std::stop_token& stop);

  Recorder recorder_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::jthread sampler_;  // Last, so that it stops before the rest goes.
};

}  // namespace perwatt
