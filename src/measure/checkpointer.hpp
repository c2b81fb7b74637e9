#pragma once

#include <functional>
#include <thread>

namespace perwatt {

/// Calls `save` now and then on a thread of its own, for as long as it lives: each second at
/// first, and less often as saving gets costly. A save that throws is passed over, since the
/// final one will report the fault.
class Checkpointer {
 public:
  explicit Checkpointer(std::function<void()> save);

 private:
  std::jthread thread_;
};

}  // namespace perwatt
