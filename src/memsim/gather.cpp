#include <algorithm>
#include <cmath>

#include "memsim/engine.hpp"

namespace perwatt::memsim {
namespace {

class Gatherer : Engine {
 public:
  Gatherer(const Module& given, std::span<const double> x, std::span<const std::int32_t> indices)
      : Engine(given, std::ssize(x), indices),
        length_(std::ssize(indices)),
        window_(std::min<Index>(given.window, length_)),
        slots_(window_),
        // The last slot that shares a fetch can leave a whole window after the one that began it.
        fetches_(2 * window_, given.device.burst_bytes()),
        last_fetch_(layout.vector_bursts(), none) {
    for (Index i = 0; i < std::ssize(x); ++i)
      put_value(x[i], layout.words_of(i, memory.cells(layout.burst_of(i))));
    result.values.reserve(length_);
  }

  Transfer run() {
    for (Index position = 0; position < length_ + window_; ++position) {
      Slot& slot = slots_[position % window_];
      if (position >= window_) deliver(slot);
      if (position < length_) slot = request(position, next_index());
    }
    return finish(link_free_ + link_latency);
  }

 private:
  static constexpr Index none = -1;
  struct Slot {
    Index element;
    /// The position of the slot that began its fetch; `none` if it has its value already.
    Index fetch;
    Cycle requested;
    double value;
  };

  Slot request(Index position, Index element) {
    const Index burst = layout.burst_of(element);
    BurstCache::Line* line = cache.find(burst);
    if (line != nullptr) cache.use(*line, burst);
    Index& last = last_fetch_[burst];
    if (last >= std::ssize(result.values)) {
      const bool is_under_way = !memory.has_arrived(fetches_[last], now);
      if (is_under_way || line != nullptr) {
        auto& count = is_under_way ? result.merged : result.cache_hits;
        ++count;
        return {element, last, now};
      }
    } else if (line != nullptr) {
      ++result.cache_hits;
      return {element, none, now, value_in(layout.words_of(element, cache.data(*line)))};
    }
    if (cache.exists()) cache.use(cache.victim(burst), burst);
    last = position;
    now = memory.read(burst, fetches_[position], now);
    return {element, position, now};
  }

  /// The slot is free once its value is on the link.
  void deliver(Slot slot) {
    Cycle ready = slot.requested + 1;
    if (slot.fetch != none) {
      const auto& fetch = fetches_[slot.fetch];
      ready = std::max(ready, memory.await(fetch));
      slot.value = value_in(layout.words_of(slot.element, fetch.data));
      if (slot.fetch == std::ssize(result.values)) fill_cache(layout.burst_of(slot.element), fetch);
    }
    link_free_ = std::max(link_free_, static_cast<double>(ready)) + link_time_per_value;
    wait_for_window(static_cast<Cycle>(std::ceil(link_free_)));
    result.values.push_back(slot.value);
  }

  void fill_cache(Index burst, const InterleavedMemory::Fetch& fetch) {
    if (const auto* line = cache.find(burst))
      std::ranges::copy(fetch.data, cache.data(*line).begin());
  }

  Index length_, window_;
  std::vector<Slot> slots_;
  FetchRing fetches_;
  /// For each burst of the vector, the position that last fetched it.
  std::vector<Index> last_fetch_;
  double link_free_ = 0;
};

}  // namespace

Transfer gather(const Module& module, std::span<const double> x,
                std::span<const std::int32_t> indices) {
  return Gatherer{module, x, indices}.run();
}

}  // namespace perwatt::memsim
