#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "backends/cpu/process_local.hpp"
#include "backends/cpu/topology.hpp"
#include "core/units.hpp"

namespace perwatt::cpu {

/// Pinned worker threads. They are not OpenMP's, since that pool belongs to the calling program
/// and a library must not pin it.
class Team {
 public:
  explicit Team(Placement placement);

  [[nodiscard]] int size() const { return static_cast<int>(placement_.places.size()); }
  [[nodiscard]] const Caches& caches() const { return placement_.caches; }
  /// The NUMA domain of each worker.
  [[nodiscard]] std::vector<int> domains() const;
  [[nodiscard]] Seconds patience() const { return placement_.patience(); }

  /// Runs job(worker) on every worker at once, and rethrows the first exception. Meanwhile the
  /// caller sleeps, but for calling `while_waiting` at intervals.
  void run(const std::function<void(int)>& job, const std::function<void()>& while_waiting = {},
           Seconds interval = {0.25});

  /// Calls work(item) for each of `items`, on whichever worker is free; or, if it is not worth
  /// waking them, or in the child of a fork, on the caller.
  void share(Index items, const std::function<void(Index)>& work, bool is_worth_it = true);

  /// Has `while_waiting` called at once. A worker may call this.
  void nudge() { threads_->finished.notify_one(); }

 private:
  struct Threads {
    std::mutex mutex;
    std::condition_variable_any posted;
    std::condition_variable finished;
    std::vector<std::jthread> workers;
  };

  void serve(const std::stop_token& stop, int worker);

  Placement placement_;
  const std::function<void(int)>* job_ = nullptr;
  long jobs_posted_ = 0;
  int running_ = 0;
  std::exception_ptr failure_;
  ProcessLocal<Threads> threads_;  // Last, so that they stop before the rest goes.
};

}  // namespace perwatt::cpu
