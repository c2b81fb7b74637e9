#pragma once

#include <thread>

#include "core/units.hpp"

namespace perwatt {

/// Tests `condition` every `test_interval` until it holds. Returns false if the timeout comes
/// first. The last test begins after the timeout, so a caller that was descheduled gives up no
/// sooner.
template <class Condition>
bool wait_until(Condition condition, Seconds timeout, Seconds test_interval) {
  for (const Seconds deadline = now() + timeout;;) {
    const bool is_last = now() > deadline;
    if (condition()) return true;
    if (is_last) return false;
    std::this_thread::sleep_for(to_duration(test_interval));
  }
}

}  // namespace perwatt
