#pragma once

#include <thread>

#include "core/units.hpp"

namespace perwatt {

/// Tests `condition` every `period` until it holds. Returns false if the timeout comes first.
template <class Condition>
bool wait_until(Condition condition, Seconds timeout, Seconds period) {
  for (const Seconds deadline = now() + timeout; !condition();) {
    if (now() > deadline) return false;
    std::this_thread::sleep_for(to_duration(period));
  }
  return true;
}

}  // namespace perwatt
