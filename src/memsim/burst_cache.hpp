#pragma once

#include <algorithm>
#include <vector>

#include "memsim/words.hpp"

namespace perwatt::memsim {

/// An 8-way set-associative LRU cache, in which a line holds one burst. A tiny one has fewer ways.
class BurstCache {
 public:
  struct Line {
    /// This is -1 if the line is empty.
    Index burst = -1;
    std::int64_t last_use = 0;
    WordMask dirty = 0;
  };

  /// Only the sets that the first `bursts` bursts can map to are allocated.
  BurstCache(Index bytes, int burst_bytes, Index bursts)
      : ways_(std::clamp<Index>(bytes / burst_bytes, 1, 8)),
        sets_(std::min(bytes / burst_bytes / ways_, divide_up(bursts, ways_))),
        lines_(sets_ * ways_),
        data_(sets_ * ways_, burst_bytes) {}

  [[nodiscard]] bool exists() const { return sets_ > 0; }
  /// Returns null on a miss.
  [[nodiscard]] Line* find(Index burst) {
    if (!exists()) return nullptr;
    const auto set = set_of(burst);
    const auto line = std::ranges::find(set, burst, &Line::burst);
    return line == set.end() ? nullptr : &*line;
  }
  /// The line that the burst would replace.
  [[nodiscard]] Line& victim(Index burst) {
    return *std::ranges::min_element(set_of(burst), {}, &Line::last_use);
  }
  void use(Line& line, Index burst) { line = {burst, ++uses_, line.dirty}; }

  [[nodiscard]] std::span<Word> data(const Line& line) { return data_[&line - lines_.data()]; }
  [[nodiscard]] std::span<Line> lines() { return lines_; }

 private:
  [[nodiscard]] std::span<Line> set_of(Index burst) {
    return lines().subspan(burst % sets_ * ways_, ways_);
  }

  Index ways_, sets_;
  std::vector<Line> lines_;
  BurstArray data_;
  std::int64_t uses_ = 0;
};

}  // namespace perwatt::memsim
