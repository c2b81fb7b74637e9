#pragma once

#include <bit>
#include <vector>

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

}  // namespace perwatt::memsim
