#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <cmath>
#include <cstdint>

#include "core/units.hpp"

namespace perwatt::cpu {

/// Counts events, and lets threads wait for the next one. It calls the futex itself, because
/// std::atomic::notify_all enters the kernel whenever a thread sleeps on any aligned counter.
class alignas(64) EventCount {
 public:
  [[nodiscard]] std::uint32_t current() const { return count_.load(); }

  void advance() {
    ++count_;
    if (sleepers_ > 0) ::syscall(SYS_futex, &count_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  /// Spins for `spin_time`, since waking a thread takes longer than most waits, and then sleeps to
  /// save energy. With a positive `timeout` it may return before the next event.
  void wait_past(std::uint32_t seen, Seconds spin_time, Seconds timeout = {}) {
    for (const Seconds deadline = now() + spin_time; now() < deadline;) {
      if (count_.load() != seen) return;
    }
    const timespec limit{static_cast<std::time_t>(timeout.value),
                         static_cast<long>(std::fmod(timeout.value, 1) * 1e9)};
    const bool is_timed = timeout > Seconds{};
    ++sleepers_;
    while (count_.load() == seen) {
      ::syscall(SYS_futex, &count_, FUTEX_WAIT_PRIVATE, seen, is_timed ? &limit : nullptr);
      if (is_timed) break;
    }
    --sleepers_;
  }

 private:
  std::atomic<std::uint32_t> count_ = 0;
  std::atomic<int> sleepers_ = 0;
};

/// A barrier whose number of parties may change between uses.
class Barrier {
 public:
  explicit Barrier(Seconds spin_time) : spin_time_(spin_time) {}

  /// The last thread to arrive calls `last` before any goes on.
  template <class Action>
  void arrive_and_wait(int parties, Action last) {
    if (parties == 1) return last();
    const auto round = rounds_.current();
    if (++arrived_ < parties) return rounds_.wait_past(round, spin_time_);
    last();
    arrived_ = 0;
    rounds_.advance();
  }

  void arrive_and_wait(int parties) {
    arrive_and_wait(parties, [] {});
  }

 private:
  EventCount rounds_;
  std::atomic<int> arrived_{0};
  Seconds spin_time_;
};

}  // namespace perwatt::cpu
