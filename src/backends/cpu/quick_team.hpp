#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "backends/cpu/barrier.hpp"
#include "backends/cpu/process_local.hpp"
#include "backends/cpu/topology.hpp"

namespace perwatt::cpu {

/// For jobs of microseconds, for which waking a Team takes too long. The caller is worker 0. The
/// others spin for a while after each job. They may use any CPU of the process but the caller's:
/// the kernel likes to wake them there, where each would spin while the other waits.
class QuickTeam {
 public:
  explicit QuickTeam(int threads);
  QuickTeam(const QuickTeam&) = delete;
  QuickTeam& operator=(const QuickTeam&) = delete;
  ~QuickTeam();

  [[nodiscard]] int size() const { return static_cast<int>(placement_.places.size()); }

  /// Calls job(worker, workers), which must not throw, and allocates nothing. While the team is
  /// busy with another caller's job, in the child of a fork, or if not `wants_all`, this caller is
  /// the only worker.
  template <class Job>
  void run(bool wants_all, const Job& job) {
    std::unique_lock lock{one_job_, std::defer_lock};
    if (!wants_all || size() == 1 || workers_.is_inherited() || !lock.try_lock()) return job(0, 1);
    avoid_callers_cpu();
    job_ = &job;
    call_ = [](const void* erased, int worker, int workers) {
      (*static_cast<const Job*>(erased))(worker, workers);
    };
    posted_.advance();
    job(0, size());
    meet(size());
  }

  /// A barrier within a job.
  void meet(int workers) { barrier_.arrive_and_wait(workers); }

 private:
  void serve(int worker);
  void avoid_callers_cpu();

  EventCount posted_;
  Placement placement_;
  Barrier barrier_;
  std::mutex one_job_;
  CpuMask cpus_;
  int avoided_ = -1;
  const void* job_ = nullptr;
  /// Null tells the workers to stop.
  void (*call_)(const void* job, int worker, int workers) = nullptr;
  ProcessLocal<std::vector<std::jthread>> workers_;
};

}  // namespace perwatt::cpu
