// The CPU's layout for scattered columns where a block of rows uses most of each line of x, and so
// can read all of x as a stream.
#pragma once

#include "backends/cpu/thread_pool.hpp"
#include "workloads/spmv/cpu/block_sums.hpp"

namespace perwatt::spmv {

struct TileEntry {
  std::uint16_t sum = 0;
  std::uint16_t column = 0;
};

struct Tile {
  Column first_column = 0;
  std::int32_t entries = 0;
};

struct TileBlock {
  std::vector<Tile> tiles;
  LongRows long_rows;
};

template <class Real>
struct Tiles {
  Partition partition;
  std::vector<TileBlock> blocks;
  Array<TileEntry> places;
  Array<Real> values;

  [[nodiscard]] Index bytes() const {
    std::size_t sum = places.size_bytes() + values.size_bytes();
    for (const auto& [tiles, long_rows] : blocks)
      sum += std::span{tiles}.size_bytes() + std::span{long_rows}.size_bytes();
    return partition.bytes() + static_cast<Index>(sum);
  }
};

template <class Real>
[[nodiscard]] Tiles<Real> make_tiles(const CsrView<Real>& a, BlockLimits limits,
                                     cpu::ThreadPool& pool);

}  // namespace perwatt::spmv
