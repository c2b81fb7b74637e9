#include "workloads/spmv/statistics.hpp"

#include <bit>
#include <vector>

namespace perwatt::spmv {
namespace {

struct Line {
  Column number = -1;
  /// The last entry that read this cache line of x.
  Index read_by = 0;
};

}  // namespace

void RowLengths::add(const RowLengths& other) {
  rows += other.rows;
  entries += other.entries;
  empty += other.empty;
  longest = std::max(longest, other.longest);
  squares += other.squares;
}

RowLengths row_lengths(std::span<const Index> starts) {
  RowLengths lengths;
  for (std::size_t row = 1; row < starts.size(); ++row) {
    const Index length = starts[row] - starts[row - 1];
    lengths.add({.rows = 1,
                 .entries = length,
                 .empty = length == 0 ? 1 : 0,
                 .longest = length,
                 .squares = std::pow(length, 2)});
  }
  return lengths;
}

double scatter(std::span<const Column> indices, Index columns, Index element_bytes,
               Index cache_bytes) {
  constexpr Index line_size = 64, stretches = 16;
  if (columns * element_bytes <= cache_bytes) return 0;
  // The model is a direct-mapped cache. A real cache has ways, but also the matrix streaming
  // through it.
  std::vector<Line> held(std::bit_floor<std::size_t>(cache_bytes / line_size));
  const auto place = [&](Column line) -> Line& { return held[line & (held.size() - 1)]; };
  const int line_bits = std::countr_zero<std::size_t>(line_size / element_bytes);
  const Index length = std::min(std::ssize(indices) / (4 * stretches), 4 * std::ssize(held));
  const Index recent = std::ssize(held) / 16;
  Index reads = 0, misses = 0;
  for (Index stretch = 0; stretch < stretches; ++stretch) {
    const Index first = std::ssize(indices) * (2 * stretch + 1) / (2 * stretches);
    for (Index i = 0; i < length; ++i) {
      const Column line = indices[first + i] >> line_bits;
      const Line before = place(line - 1);
      const bool is_prefetched = before.number == line - 1 && first + i - before.read_by < recent;
      // The first half warms the cache.
      if (2 * i >= length) {
        ++reads;
        misses += place(line).number != line && !is_prefetched ? 1 : 0;
      }
      place(line) = {line, first + i};
    }
  }
  return static_cast<double>(misses) / static_cast<double>(std::max<Index>(reads, 1));
}

}  // namespace perwatt::spmv
