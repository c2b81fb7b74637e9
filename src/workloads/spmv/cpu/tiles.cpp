#include "workloads/spmv/cpu/tiles.hpp"

#include <bit>
#include <numeric>

namespace perwatt::spmv {
namespace {

constexpr int offset_bits = 16;

/// One counting sort orders a block's entries by bins of columns.
struct Bins {
  Bins(std::span<const Column> columns, Index all_columns)
      // Bins are narrow enough for L1, but there are never many more of them than entries.
      : bits(std::clamp(static_cast<int>(std::bit_width(4 * all_columns / (columns.size() + 1))),
                        10, offset_bits)),
        next((all_columns >> bits) + 2) {
    for (const Column column : columns) ++next[(column >> bits) + 1];
    std::partial_sum(next.begin(), next.end(), next.begin());
  }

  /// This must be called before any entry is placed.
  [[nodiscard]] std::vector<Tile> tiles() const {
    std::vector<Tile> found;
    const Index per_tile = Index{1} << (offset_bits - bits), last = std::ssize(next) - 1;
    for (Index bin = 0; bin < last; bin += per_tile) {
      if (const int entries = next[std::min(bin + per_tile, last)] - next[bin]; entries > 0)
        found.push_back({static_cast<Column>(bin << bits), entries});
    }
    return found;
  }

  int bits;
  std::vector<int> next;
};

template <class Real>
TileBlock fill_tiles(const CsrView<Real>& a, const Block& block, const Tiles<Real>& to) {
  const Range entries = block.entries;
  Bins bins{a.indices.subspan(entries.begin, entries.size()), a.columns};
  TileBlock filled{bins.tiles()};
  filled.long_rows =
      assign_sums(a.starts, block, std::ssize(bins.next), [&](Index from, std::uint16_t sum) {
        const Column column = a.indices[from];
        const Index at = entries.begin + bins.next[column >> bins.bits]++;
        to.places[at] = {sum, static_cast<std::uint16_t>(column)};
        to.values[at] = a.values[from];
      });
  return filled;
}

}  // namespace

template <class Real>
Tiles<Real> make_tiles(const CsrView<Real>& a, BlockLimits limits, cpu::ThreadPool& pool) {
  Tiles<Real> to{partition_rows(a.starts, limits),
                 {},
                 Array<TileEntry>{a.entries()},
                 Array<Real>{a.entries()}};
  to.blocks.resize(to.partition.blocks.size());
  pool.parallel_for(std::ssize(to.blocks), [&](Index b, int /*worker*/) {
    to.blocks[b] = fill_tiles(a, to.partition.blocks[b], to);
  });
  return to;
}

template Tiles<float> make_tiles(const CsrView<float>&, BlockLimits, cpu::ThreadPool&);
template Tiles<double> make_tiles(const CsrView<double>&, BlockLimits, cpu::ThreadPool&);

}  // namespace perwatt::spmv
