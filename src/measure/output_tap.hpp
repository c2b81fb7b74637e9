#pragma once

#include <functional>
#include <mutex>
#include <string_view>
#include <thread>

#include "core/file.hpp"

namespace perwatt {

/// A pipe for commands to write to. What they write goes on, unchanged, to one of this process's
/// streams, and is shown to a listener on the way.
class OutputTap {
 public:
  /// `listen` is called from any thread, but from one at a time.
  OutputTap(int destination, std::function<void(std::string_view)> listen);

  [[nodiscard]] int descriptor() const { return write_end_.descriptor(); }
  /// Passes on all that has been written so far, and then calls `action` while nothing else is.
  void catch_up(const std::function<void()>& action);

 private:
  /// Returns how many bytes there were.
  std::size_t pass_on();

  int destination_;
  std::function<void(std::string_view)> listen_;
  File read_end_;
  File write_end_;
  std::mutex mutex_;
  std::jthread thread_;
};

}  // namespace perwatt
