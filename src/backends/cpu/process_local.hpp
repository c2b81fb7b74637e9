#pragma once

#include <pthread.h>

#include <atomic>
#include <memory>

namespace perwatt::cpu {

/// How many forks lie between this process and the one that first asked.
inline unsigned fork_generation() {
  static std::atomic<unsigned> generation{0};
  [[maybe_unused]] static const int registered =
      ::pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

/// Owns threads and what they wait on. The child of a fork has none of the threads, and waiting for
/// them, as even a condition variable's destructor does, would never end. There it is left alone.
template <class State>
class ProcessLocal {
 public:
  ProcessLocal() : state_() {}
  ProcessLocal(const ProcessLocal&) = delete;
  ProcessLocal& operator=(const ProcessLocal&) = delete;
  ~ProcessLocal() {
    if (!is_inherited()) std::destroy_at(&state_);
  }

  /// Whether it was made before a fork, in another process.
  [[nodiscard]] bool is_inherited() const { return generation_ != fork_generation(); }
  State& operator*() { return state_; }
  State* operator->() { return &state_; }

 private:
  unsigned generation_ = fork_generation();
  // A union's member is not destroyed unless that is asked for.
  union {
    State state_;
  };
};

}  // namespace perwatt::cpu
