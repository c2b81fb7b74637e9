#include "backends/cpu/quick_team.hpp"

#include <utility>

namespace perwatt::cpu {
namespace {

/// The caller alone needs no look at the topology.
Placement placement_for(int threads) {
  if (threads > 1) return place_threads(threads);
  return {.places = std::vector<Place>(1)};
}

}  // namespace

QuickTeam::QuickTeam(int threads)
    : placement_(placement_for(threads)), barrier_(placement_.patience()) {
  CpuSet all;
  for (const Place& place : placement_.places) all.insert(place.cpus.begin(), place.cpus.end());
  cpus_ = CpuMask{all};
  for (int worker = 1; worker < size(); ++worker)
    cpus_.pin(workers_->emplace_back([this, worker] { serve(worker); }).native_handle());
}

QuickTeam::~QuickTeam() {
  call_ = nullptr;
  posted_.advance();
}

void QuickTeam::avoid_callers_cpu() {
  const int cpu = ::sched_getcpu();
  if (placement_.oversubscribed || std::exchange(avoided_, cpu) == cpu) return;
  for (std::jthread& worker : *workers_) cpus_.pin(worker.native_handle(), cpu);
}

void QuickTeam::serve(int worker) {
  for (std::uint32_t done = 0;; ++done) {
    posted_.wait_past(done, placement_.patience());
    if (call_ == nullptr) return;
    call_(job_, worker, size());
    meet(size());
  }
}

}  // namespace perwatt::cpu
