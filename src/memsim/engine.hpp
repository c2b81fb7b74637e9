#pragma once

#include <bit>
#include <vector>

#include "memsim/burst_cache.hpp"
#include "memsim/interleaved_memory.hpp"

namespace perwatt::memsim {

/// A ring buffer of fetches with room for their data. The last `count` never share a slot.
class FetchRing {
 public:
  FetchRing(Index count, int burst_bytes)
      : fetches_(std::bit_ceil<std::size_t>(count)), data_(std::ssize(fetches_), burst_bytes) {
    for (Index i = 0; i < std::ssize(fetches_); ++i) fetches_[i].data = data_[i];
  }
  FetchRing(const FetchRing&) = delete;
  FetchRing& operator=(const FetchRing&) = delete;

  [[nodiscard]] InterleavedMemory::Fetch& operator[](Index number) {
    return fetches_[number & (fetches_.size() - 1)];
  }

 private:
  std::vector<InterleavedMemory::Fetch> fetches_;
  BurstArray data_;
};

/// The state that gathering and scattering share. The engine follows the list of indices in order,
/// and stalls whenever it has to wait. So its clock only advances, and each channel can be
/// simulated lazily, when it is next needed.
struct Engine {
  Engine(const Module& given, Index vector_size, std::span<const std::int32_t> indices);

  /// Waits for the next index to arrive from memory, and prefetches a window's worth after it.
  Index next_index();
  void wait_for_window(Cycle cycle);
  /// Adds the time and the activity to the result. `end` is in cycles from the engine's start.
  [[nodiscard]] Transfer finish(double end);

  const Module& module;
  const ModuleLayout layout;
  InterleavedMemory memory;
  BurstCache cache;
  /// These are in cycles, and are 0 without a link.
  const double link_time_per_value, link_latency;
  Cycle now = 0;
  Transfer result;

 private:
  Index lookahead_;
  FetchRing index_fetches_;
  Index bursts_requested_ = 0, bursts_used_ = 0;
  std::span<const Word> unused_indices_;
};

}  // namespace perwatt::memsim
