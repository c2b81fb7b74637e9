#pragma once

#include <atomic>
#include <cstdint>

#include "core/units.hpp"

namespace perwatt::cpu {

/// Counts events, and lets threads wait for the next one. A waiter spins for `patience`, because
/// waking a sleeping thread takes longer than most waits; then it sleeps, to save energy.
class alignas(64) EventCount {
 public:
  [[nodiscard]] std::uint32_t current() const { return count_.load(); }

  void advance() {
    ++count_;
    count_.notify_all();
  }

  void wait_past(std::uint32_t seen, Seconds patience) const {
    const Seconds deadline = now() + patience;
    while (count_.load() == seen && now() < deadline) {
    }
    count_.wait(seen);
  }

 private:
  std::atomic<std::uint32_t> count_{0};
};

/// A barrier whose number of parties may change between uses.
class Barrier {
 public:
  explicit Barrier(Seconds patience) : patience_(patience) {}

  /// The last thread to arrive calls `last` before any goes on.
  template <class Action>
  void arrive_and_wait(int parties, Action last) {
    if (parties == 1) return last();
    const auto round = rounds_.current();
    if (++arrived_ < parties) return rounds_.wait_past(round, patience_);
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
  Seconds patience_;
};

}  // namespace perwatt::cpu
