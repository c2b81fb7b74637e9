#pragma once

#include <vector>

#include "memsim/burst_array.hpp"
#include "memsim/channel.hpp"
#include "memsim/module_layout.hpp"

namespace perwatt::memsim {

/// A module's channels, and the data that they hold. Data move only with the commands that the
/// channels issue. The caller's cycles must never go back.
class InterleavedMemory {
 public:
  InterleavedMemory(const Module& module, const ModuleLayout& layout);
  InterleavedMemory(const InterleavedMemory&) = delete;
  InterleavedMemory& operator=(const InterleavedMemory&) = delete;

  /// Accesses the chips' contents directly, in no simulated time, for loading and checking.
  [[nodiscard]] std::span<Word> cells(Index burst) { return cells_[cell_of(place_of(burst))]; }

  /// A read in flight. It must not be moved or destroyed until it has arrived.
  struct Fetch {
    std::span<Word> data;
    int channel = 0;
    Cycle arrival = never;
  };

  /// These return the cycle in which the channel took the request. No read of the same burst may be
  /// under way.
  Cycle read(Index burst, Fetch& fetch, Cycle now);
  Cycle write(Index burst, std::span<const Word> data, WordMask mask, Cycle now);

  /// Simulates until the fetch's command issues, and returns the cycle in which its data arrive.
  Cycle await(const Fetch& fetch);
  [[nodiscard]] bool has_arrived(const Fetch& fetch, Cycle now);
  /// Returns the cycle in which the last write is in the chips.
  Cycle drain(Cycle now);
  [[nodiscard]] DramActivity activity_until(Cycle end);

  /// The cycles that callers have waited for room in a queue.
  [[nodiscard]] Cycle stalled() const { return stalled_; }

 private:
  struct Place {
    int channel;
    Index burst;
  };

  [[nodiscard]] Place place_of(Index burst) const;
  [[nodiscard]] Index cell_of(Place place) const {
    return place.channel * channel_bursts_ + place.burst;
  }
  Cycle offer(Place place, Fetch* fetch, Cycle now);
  void move_data(int channel, const IssuedCommand& issued);

  const Module& module_;
  AddressMap map_;
  Index channel_bursts_;
  BurstArray cells_;
  /// The data of writes whose commands have not issued yet. It is allocated at the first write.
  BurstArray staged_;
  std::vector<WordMask> staged_masks_;
  std::vector<Channel> channels_;
  Cycle stalled_ = 0;
};

}  // namespace perwatt::memsim
