#pragma once

#include <span>
#include <vector>

#include "core/index.hpp"
#include "memsim/words.hpp"

namespace perwatt::memsim {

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
