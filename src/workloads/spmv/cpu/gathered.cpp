#include "workloads/spmv/cpu/gathered.hpp"

#include <cmath>
#include <numeric>

namespace perwatt::spmv {
namespace {

constexpr Index most_rounds = 8;

template <class Real>
class GatherBuilder {
 public:
  GatherBuilder(const CsrView<Real>& a, BlockLimits limits, int tile_bits)
      : a_(a),
        to_{a.columns, tile_bits, partition_rows(a.starts, limits)},
        blocks_(std::ssize(to_.partition.blocks)),
        places_(blocks_ * to_.tiles()) {}

  Gathered<Real> build(Index most_bytes, cpu::ThreadPool& pool) {
    to_.first_sums.resize(blocks_ + 1);
    pool.parallel_for(blocks_, [&](Index block, int /*worker*/) { count(block); });
    std::partial_sum(to_.first_sums.begin(), to_.first_sums.end(), to_.first_sums.begin());
    const Index entries = to_.first_sums.back();
    to_.segments = Array<Segment>{std::ssize(places_)};
    to_.tile_columns = Array<std::uint16_t>{entries};
    to_.values = Array<Real>{entries};
    to_.sums = Array<std::uint16_t>{entries};
    to_.long_rows.resize(blocks_);
    form_rounds(std::clamp<Index>((most_bytes - to_.bytes()) / Index{sizeof(Real)},
                                  std::min(entries / most_rounds, longest_side), longest_side));
    pool.parallel_for(blocks_, [&](Index block, int /*worker*/) { fill(block); });
    return std::move(to_);
  }

 private:
  static constexpr Index line = Gathered<Real>::line;

  /// A segment's padded length, and its next free position in each of the two orders.
  struct SegmentCursor {
    Index entries = 0;
    Index by_tile = 0;
    Index by_block = 0;
  };

  std::span<SegmentCursor> places_of(Index block) {
    return places_.subspan(block * to_.tiles(), to_.tiles());
  }

  void count(Index block) {
    const Range entries = to_.partition.blocks[block].entries;
    const auto places = places_of(block);
    for (const Column column : a_.indices.subspan(entries.begin, entries.size()))
      ++places[column >> to_.tile_bits].entries;
    for (SegmentCursor& place : places) {
      place.entries = round_up(place.entries, line);
      place.by_block =
          std::exchange(to_.first_sums[block + 1], to_.first_sums[block + 1] + place.entries);
    }
  }

  void form_rounds(Index most_products) {
    const std::vector<Index>& firsts = to_.first_sums;
    Index products = 0;
    for (Index first = 0, end = 0; first < blocks_; first = end) {
      do ++end;
      while (end < blocks_ && firsts[end + 1] - firsts[first] <= most_products);
      add_round({first, end});
      products = std::max(products, firsts[end] - firsts[first]);
    }
    to_.products = Array<Real>{products};
  }

  void add_round(Range blocks) {
    Round& round = to_.rounds.emplace_back(Round{blocks});
    const Index first = to_.first_sums[blocks.begin];
    for (Index tile = 0, next = first; tile < to_.tiles(); ++tile) {
      round.first_entries.push_back(next);
      for (Index block = blocks.begin; Segment & segment : to_.segments_of(round, tile)) {
        SegmentCursor& place = places_of(block)[tile];
        place.by_tile = std::exchange(next, next + place.entries);
        place.by_block += to_.first_sums[block++];
        segment = {static_cast<std::uint32_t>((place.by_block - first) / line),
                   static_cast<std::uint32_t>(place.entries / line)};
      }
    }
  }

  void fill(Index block) {
    const auto places = places_of(block);
    const int bits = to_.tile_bits;
    to_.long_rows[block] = assign_sums(
        a_.starts, to_.partition.blocks[block], to_.tiles(), [&](Index entry, std::uint16_t sum) {
          const Column column = a_.indices[entry];
          SegmentCursor& place = places[column >> bits];
          to_.tile_columns[place.by_tile] = column & ((1 << bits) - 1);
          to_.values[place.by_tile++] = a_.values[entry];
          to_.sums[place.by_block++] = sum;
        });
    for (const SegmentCursor& place : places) {
      for (Index at = place.by_block; at % line != 0; ++at)
        to_.sums[at] = most_sums - 1 - at % sums_per_long_row;
    }
  }

  CsrView<Real> a_;
  Gathered<Real> to_;
  Index blocks_;
  Array<SegmentCursor> places_;
};

}  // namespace

std::optional<GatherShape> gather_shape(Index rows, Index columns, Index entries,
                                        Index element_bytes) {
  const double density =
      static_cast<double>(entries) / static_cast<double>(rows) / static_cast<double>(columns);
  const auto lines = [&](GatherShape shape) {
    return std::ldexp(density * static_cast<double>(shape.block_rows * element_bytes) / line_bytes,
                      shape.tile_bits);
  };
  // The search starts from a block and a tile that each fit in L1.
  GatherShape shape{16384 / element_bytes, element_bytes == 4 ? 13 : 12};
  while (lines(shape) < 8 && (shape.tile_bits < 16 || shape.block_rows < most_summed_rows)) {
    if (shape.block_rows < std::min(Index{2} << shape.tile_bits, most_summed_rows)) {
      shape.block_rows = std::min(2 * shape.block_rows, most_summed_rows);
    } else {
      ++shape.tile_bits;
    }
  }
  return lines(shape) >= 4 ? std::optional{shape} : std::nullopt;
}

template <class Real>
Gathered<Real> make_gathered(const CsrView<Real>& a, BlockLimits limits, int tile_bits,
                             Index most_bytes, cpu::ThreadPool& pool) {
  return GatherBuilder<Real>{a, limits, tile_bits}.build(most_bytes, pool);
}

template Gathered<float> make_gathered(const CsrView<float>&, BlockLimits, int, Index,
                                       cpu::ThreadPool&);
template Gathered<double> make_gathered(const CsrView<double>&, BlockLimits, int, Index,
                                        cpu::ThreadPool&);

}  // namespace perwatt::spmv
