#pragma once

#include <cstddef>

namespace perwatt {

using Index = std::ptrdiff_t;

constexpr Index divide_up(Index value, Index divisor) { return (value + divisor - 1) / divisor; }
constexpr Index round_up(Index value, Index multiple) {
  return divide_up(value, multiple) * multiple;
}

/// The half-open interval [begin, end).
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] constexpr Index size() const { return end - begin; }
  /// One of `parts` consecutive pieces whose sizes differ by at most one.
  [[nodiscard]] constexpr Range part(Index which, Index parts) const {
    return {begin + size() * which / parts, begin + size() * (which + 1) / parts};
  }
};

}  // namespace perwatt
