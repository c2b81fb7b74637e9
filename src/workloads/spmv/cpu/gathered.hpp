// The CPU's layout for an x so large that a block of rows uses little of each line. A first pass
// takes x a tile at a time, and streams the products out in the order of the blocks. A second adds
// them up. Both read memory only in sequence.
#pragma once

#include <optional>

#include "backends/cpu/thread_pool.hpp"
#include "workloads/spmv/cpu/block_sums.hpp"

namespace perwatt::spmv {

constexpr Index line_bytes = 64;

/// The entries that a tile and a block share, padded to whole cache lines of products.
struct Segment {
  /// The segment's first cache line among the round's products.
  std::uint32_t first_line = 0;
  std::uint32_t lines = 0;
};

/// Blocks whose products are held at once.
struct Round {
  Range blocks;
  /// The position of each tile's first entry in the columns and values.
  std::vector<Index> first_entries;
};

struct GatherShape {
  Index block_rows = 0;
  int tile_bits = 0;
};

template <class Real>
struct Gathered {
  static constexpr Index line = line_bytes / sizeof(Real);

  Index columns = 0;
  int tile_bits = 0;
  Partition partition;
  std::vector<Round> rounds;
  /// These three are ordered by round, then tile, then block.
  Array<Segment> segments;
  Array<std::uint16_t> tile_columns;
  Array<Real> values;
  /// The sum to which each product goes, ordered by block and then tile.
  Array<std::uint16_t> sums;
  /// The position of each block in `sums`, followed by their total.
  std::vector<Index> first_sums{0};
  std::vector<LongRows> long_rows;
  Array<Real> products;

  [[nodiscard]] Index tiles() const { return divide_up(columns, Index{1} << tile_bits); }
  [[nodiscard]] std::span<Segment> segments_of(const Round& round, Index tile) const {
    return segments.subspan(round.blocks.begin * tiles() + tile * round.blocks.size(),
                            round.blocks.size());
  }
  [[nodiscard]] Index bytes() const {
    return partition.bytes() +
           static_cast<Index>(segments.size_bytes() + tile_columns.size_bytes() +
                              values.size_bytes() + sums.size_bytes() + products.size_bytes());
  }
};

/// Returns the smallest blocks and tiles that make long segments, or none if even the largest do
/// not.
[[nodiscard]] std::optional<GatherShape> gather_shape(Index rows, Index columns, Index entries,
                                                      Index element_bytes);

/// Builds the layout with the fewest rounds that keep it within `most_bytes`.
template <class Real>
[[nodiscard]] Gathered<Real> make_gathered(const CsrView<Real>& a, BlockLimits limits,
                                           int tile_bits, Index most_bytes, cpu::ThreadPool& pool);

}  // namespace perwatt::spmv
