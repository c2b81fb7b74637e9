#pragma once

#include <functional>
#include <thread>

namespace perwatt {

/// Calls `save` periodically on a thread of its own: each second at first, and less often as the
/// run gets long or saving gets costly. An exception is ignored, since the final save reports it.
class Checkpointer {
 public:
  explicit Checkpointer(std::function<void()> save);

 private:
  std::jthread thread_;
};

}  // namespace perwatt
