#pragma once

#include <bit>
#include <vector>

#include "memsim/channel.hpp"
#include "memsim/module.hpp"
#include "memsim/words.hpp"

namespace perwatt::memsim {

/// The vector lies at the start of a module's memory, and the indices after it.
class ModuleLayout {
 public:
  ModuleLayout(const Module& module, Index vector_size, Index indices)
      : value_words_(module.value_bytes / word_bytes),
        burst_words_(module.device.burst_bytes() / word_bytes),
        burst_shift_(std::countr_zero<unsigned>(burst_words_)),
        vector_bursts_(divide_up(vector_size * value_words_, burst_words_)),
        index_bursts_(divide_up(indices, burst_words_)) {}

  [[nodiscard]] Index vector_bursts() const { return vector_bursts_; }
  [[nodiscard]] Index index_bursts() const { return index_bursts_; }
  [[nodiscard]] int burst_words() const { return burst_words_; }

  [[nodiscard]] Index burst_of(Index element) const {
    return element * value_words_ >> burst_shift_;
  }
  /// The element's part of its burst.
  [[nodiscard]] std::span<Word> words_of(Index element, std::span<Word> burst) const {
    return burst.subspan(first_word(element), value_words_);
  }
  [[nodiscard]] WordMask mask_of(Index element) const {
    return ((WordMask{1} << value_words_) - 1) << first_word(element);
  }

 private:
  [[nodiscard]] Index first_word(Index element) const {
    return element * value_words_ & (burst_words_ - 1);
  }

  int value_words_, burst_words_, burst_shift_;
  Index vector_bursts_, index_bursts_;
};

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
