#include "backends/cpu/team.hpp"

#include <atomic>
#include <utility>

namespace perwatt::cpu {
namespace {

template <class Action>
std::exception_ptr attempt(Action action) {
  try {
    action();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

}  // namespace

Team::Team(Placement placement) : placement_(std::move(placement)) {
  for (int worker = 0; worker < size(); ++worker) {
    threads_->workers.emplace_back(
        [this, worker](const std::stop_token& stop) { serve(stop, worker); });
  }
}

std::vector<int> Team::domains() const {
  std::vector<int> domains;
  for (const Place& place : placement_.places) domains.push_back(place.domain);
  return domains;
}

void Team::run(const std::function<void(int)>& job, const std::function<void()>& while_waiting,
               Seconds interval) {
  std::unique_lock lock{threads_->mutex};
  job_ = &job;
  running_ = size();
  ++jobs_posted_;
  threads_->posted.notify_all();
  while (running_ > 0) {
    threads_->finished.wait_for(lock, to_duration(interval));
    if (running_ == 0 || !while_waiting || failure_) continue;
    // The workers still use `job`, so an exception from the callback must wait for them.
    failure_ = attempt(while_waiting);
  }
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Team::share(Index items, const std::function<void(Index)>& work, bool is_worth_it) {
  std::atomic<Index> next{0};
  const auto take_items = [&](int /*worker*/) {
    for (Index item = next++; item < items; item = next++) work(item);
  };
  if (is_worth_it && items > 1 && !threads_.is_inherited()) {
    run(take_items);
  } else {
    take_items(0);
  }
}

void Team::serve(const std::stop_token& stop, int worker) {
  CpuMask{placement_.places[worker].cpus}.pin(::pthread_self());
  std::unique_lock lock{threads_->mutex};
  for (long done = 0; threads_->posted.wait(lock, stop, [&] { return jobs_posted_ > done; });
       ++done) {
    lock.unlock();
    const auto failure = attempt([&] { (*job_)(worker); });
    lock.lock();
    if (!failure_) failure_ = failure;
    if (--running_ == 0) threads_->finished.notify_one();
  }
}

}  // namespace perwatt::cpu
