#pragma once

#include <optional>
#include <vector>

#include "controls/knob.hpp"

namespace perwatt {

// Both kinds of lock are on /sys, which every user of a node can open, so they hold between users
// who share no folder. The kernel drops them when their holder dies.

/// While one exists, no other perwatt on the node creates or replays a journal.
class NodeLock {
 public:
  /// Waits for some seconds, and then goes on without the lock. Any user can hold it, and none may
  /// be able to keep a machine from being restored.
  explicit NodeLock(const Host& host);

  [[nodiscard]] bool is_held() const { return is_held_; }

 private:
  File file_;
  bool is_held_ = false;
};

/// A running perwatt's hold on some devices.
class Claim {
 public:
  /// Takes all the devices, unless another process holds one: then `contested` names it.
  Claim(const Host& host, const std::vector<SavedState>& devices, const NodeLock& lock);

  [[nodiscard]] const std::optional<std::string>& contested() const { return contested_; }
  /// A process that inherits it shares the claim.
  [[nodiscard]] const File& file() const { return file_; }

 private:
  File file_;
  std::optional<std::string> contested_;
};

}  // namespace perwatt
