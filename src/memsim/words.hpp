#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "core/index.hpp"

namespace perwatt::memsim {

/// The unit in which the simulated memory holds data: an index, a float or half a double.
using Word = std::uint32_t;
/// A bit for each word of a burst.
using WordMask = std::uint64_t;
constexpr int word_bytes = sizeof(Word);
constexpr int max_burst_bytes = 64 * word_bytes;

inline double value_in(std::span<const Word> words) {
  if (words.size() == 1) return std::bit_cast<float>(words[0]);
  double value = 0;
  std::memcpy(&value, words.data(), sizeof value);
  return value;
}

inline void put_value(double value, std::span<Word> words) {
  if (words.size() == 1) {
    words[0] = std::bit_cast<Word>(static_cast<float>(value));
  } else {
    std::memcpy(words.data(), &value, sizeof value);
  }
}

inline void copy_masked(std::span<const Word> from, WordMask mask, std::span<Word> to) {
  for (; mask != 0; mask &= mask - 1) to[std::countr_zero(mask)] = from[std::countr_zero(mask)];
}

/// Storage for the data of some bursts, which starts as zeros.
class BurstArray {
 public:
  BurstArray(Index bursts, int burst_bytes)
      : burst_words_(burst_bytes / word_bytes), words_(bursts * burst_words_) {}

  [[nodiscard]] std::span<Word> operator[](Index burst) {
    return std::span{words_}.subspan(burst * burst_words_, burst_words_);
  }

 private:
  Index burst_words_;
  std::vector<Word> words_;
};

}  // namespace perwatt::memsim
