// Highway includes this once for each SIMD target, so it has no include guard.
#include <hwy/cache_control.h>

#include "workloads/spmv/cpu/sell-inl.h"

HWY_BEFORE_NAMESPACE();
namespace perwatt::spmv::HWY_NAMESPACE {

/// Calls add(entry) for all, from both halves in turn: two streams arrive faster than one.
template <class Add>
HWY_INLINE void add_by_halves(Index count, Add add) {
  constexpr Index batch = 4;
  const Index half = count / (2 * batch) * batch;
  for (Index first = 0; first < half; first += batch) {
    for (Index i = first; i < first + batch; ++i) add(i);
    for (Index i = first; i < first + batch; ++i) add(half + i);
  }
  for (Index i = 2 * half; i < count; ++i) add(i);
}

template <class Real>
HWY_INLINE void clear_sums(const Block& block, const LongRows& long_rows, Real* sums) {
  std::fill_n(sums, block.rows.size() + sums_per_long_row * std::ssize(long_rows), 0);
}

template <class Real>
HWY_INLINE void finish_sums(const Block& block, const LongRows& long_rows, Real* sums,
                            Product<Real> product) {
  const Index rows = block.rows.size();
  for (Index i = 0; i < sums_per_long_row * std::ssize(long_rows); ++i)
    sums[long_rows[i / sums_per_long_row]] += sums[rows + i];
  if (block.piece >= 0) {
    product.piece_sums[block.piece] = sums[0];
    return;
  }
  for (Index row = 0; row < rows; ++row) product.finish(block.rows.begin + row, sums[row]);
}

template <class Real>
void multiply_tiles(const Tiles<Real>& a, Index b, Real* sums, Product<Real> product) {
  const Block& block = a.partition.blocks[b];
  const auto& [tiles, long_rows] = a.blocks[b];
  clear_sums(block, long_rows, sums);
  const TileEntry* places = a.places.data() + block.entries.begin;
  const Real* values = a.values.data() + block.entries.begin;
  for (const Tile tile : tiles) {
    const Real* x = product.x + tile.first_column;
    add_by_halves(tile.entries,
                  [=](Index i) { sums[places[i].sum] += values[i] * x[places[i].column]; });
    places += tile.entries;
    values += tile.entries;
  }
  finish_sums(block, long_rows, sums, product);
}

/// The products are written past the cache, while the next tile of x is prefetched.
template <class Real>
void gather_tile(const Gathered<Real>& a, const Round& round, Index tile, const Real* whole_x) {
  constexpr Index line = Gathered<Real>::line;
  const HalfTag<Real> d;
  const Real* x = whole_x + (tile << a.tile_bits);
  const std::uint16_t* columns = a.tile_columns.data() + round.first_entries[tile];
  const Real* values = a.values.data() + round.first_entries[tile];
  const Index width = Index{1} << a.tile_bits,
              fetched = round_up(divide_up(width, round.blocks.size()), line);
  const Real* ahead = x + width;
  for (const auto [first_line, lines] : a.segments_of(round, tile)) {
    for (const Real* end = ahead + fetched; ahead < end; ahead += line) __builtin_prefetch(ahead);
    Real* to = a.products.data() + first_line * line;
    for (const Real* end = to + lines * line; to < end;
         to += line, columns += line, values += line) {
      __builtin_prefetch(columns + 512);

      for (Index i = 0; i < line; i += half_slice<Real>())
        hn::Stream(hn::Mul(hn::Load(d, values + i), gather(x, columns + i)), d, to + i);
    }
  }
  hwy::FlushStream();
}

template <class Real>
void add_products(const Gathered<Real>& a, const Round& round, Index b, Real* sums,
                  Product<Real> product) {
  const Block& block = a.partition.blocks[b];
  const Index first = a.first_sums[b];
  const std::uint16_t* places = a.sums.data() + first;
  const Real* products = a.products.data() + first - a.first_sums[round.blocks.begin];
  clear_sums(block, a.long_rows[b], sums);
  add_by_halves(a.first_sums[b + 1] - first, [=](Index i) { sums[places[i]] += products[i]; });
  finish_sums(block, a.long_rows[b], sums, product);
}

}  // namespace perwatt::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
