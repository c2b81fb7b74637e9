#include "memsim/engine.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace perwatt::memsim {
namespace {

ModuleLayout checked_layout(const Module& module, Index vector_size, Index indices) {
  check_capacity(module, vector_size, indices);
  return {module, vector_size, indices};
}

}  // namespace

Engine::Engine(const Module& given, Index vector_size, std::span<const std::int32_t> indices)
    : module(given),
      layout(checked_layout(given, vector_size, std::ssize(indices))),
      memory(given, layout),
      cache(given.cache_bytes, given.device.burst_bytes(), layout.vector_bursts()),
      link_time_per_value(given.link ? Seconds{given.value_bytes / given.link->bandwidth} /
                                           given.device.clock_period
                                     : 0),
      link_latency(given.link ? given.link->latency / given.device.clock_period : 0),
      lookahead_(divide_up(given.window, layout.burst_words())),
      index_fetches_(lookahead_ + 1, given.device.burst_bytes()) {
  for (Index burst = 0; burst < layout.index_bursts(); ++burst) {
    const auto rest = indices.subspan(burst * layout.burst_words());
    std::copy_n(rest.begin(), std::min<Index>(layout.burst_words(), std::ssize(rest)),
                memory.cells(layout.vector_bursts() + burst).begin());
  }
}

Index Engine::next_index() {
  if (unused_indices_.empty()) {
    const Index wanted = std::min(bursts_used_ + 1 + lookahead_, layout.index_bursts());
    for (Index& burst = bursts_requested_; burst < wanted; ++burst)
      now = memory.read(layout.vector_bursts() + burst, index_fetches_[burst], now);
    const auto& fetch = index_fetches_[bursts_used_++];
    wait_for_window(memory.await(fetch));
    unused_indices_ = fetch.data;
  }
  return std::exchange(unused_indices_, unused_indices_.subspan(1)).front();
}

void Engine::wait_for_window(Cycle cycle) {
  result.stalls.window += std::max<Cycle>(cycle - now, 0);
  now = std::max(now, cycle);
}

Transfer Engine::finish(double end) {
  const double cycles = link_latency + end;
  result.time = module.device.duration(cycles);
  result.activity = memory.activity_until(static_cast<Cycle>(std::ceil(cycles)));
  result.stalls.queues = memory.stalled();
  return std::move(result);
}

}  // namespace perwatt::memsim
