#include "workloads/spmv/sell.hpp"

namespace perwatt::spmv {
namespace {

bool is_one_row(const Slice& slice) { return slice.destination >= Destination::long_row; }

template <class Real>
Index row_of_lane(const SellMatrix<Real>& to, const Block& block, Index s, Index lane) {
  if (block.piece >= 0) return block.rows.begin;
  return is_one_row(to.slices[s]) ? to.slices[s].row
                                  : block.rows.begin + to.row_offsets[s * to.slice_size + lane];
}

/// The arrays start as zeros, so the padding needs no writing.
template <class Stored, class Real>
void fill_slice(const CsrView<Real>& a, const Block& block, Index s, const SellMatrix<Real>& to) {
  const Slice slice = to.slices[s];
  const Index slice_size = to.slice_size, stride = is_one_row(slice) ? slice_size : 1;
  const Planes planes = to.planes;
  auto* indices = reinterpret_cast<Stored*>(to.indices.data() + slice.first_index);
  for (Index lane = 0; lane < slice_size; ++lane) {
    const Index steps = slice.full_steps + to.extra_steps[s * slice_size + lane];
    const Index first = std::max(a.starts[row_of_lane(to, block, s, lane)], block.entries.begin) +
                        (is_one_row(slice) ? lane : 0);
    for (Index step = 0; step < steps; ++step)
      to.values[planes.place_of(slice.first_step + step, slice_size) + lane] =
          a.values[first + step * stride];
    const Index pitch = slice.indexing == Indexing::run ? 1 : slice_size;
    for (Index step = 0; step < steps && lane < pitch; ++step)
      indices[step * pitch + lane] = a.indices[first + step * stride] - slice.first_column;
  }
}

struct SliceOffsets {
  Index step = 0;
  Index index = 0;
};

template <class Real>
void fill_block(const CsrView<Real>& a, Index b, const BlockSlices& sliced, SliceOffsets first,
                const SellMatrix<Real>& to) {
  Index s = to.first_slices[b];
  std::ranges::copy(sliced.extra_steps, to.extra_steps.begin() + s * to.slice_size);
  std::ranges::copy(sliced.row_offsets, to.row_offsets.begin() + s * to.slice_size);
  for (Slice slice : sliced.slices) {
    slice.first_step += first.step;
    slice.first_index += first.index;
    to.slices[s] = slice;
    const auto fill = slice.indexing == Indexing::narrow ? fill_slice<std::uint16_t, Real>
                                                         : fill_slice<Column, Real>;
    fill(a, to.partition.blocks[b], s++, to);
  }
}

}  // namespace

template <class Real>
Slot<Real> SellMatrix<Real>::slot(const Block& block, Index s, Index step, Index lane) const {
  const Slice& slice = slices[s];
  const std::byte* stored = indices.data() + slice.first_index;
  const Index at = step * slice_size + lane;
  const Index column =
      slice.indexing == Indexing::run    ? reinterpret_cast<const Column*>(stored)[step] + lane
      : slice.indexing == Indexing::wide ? reinterpret_cast<const Column*>(stored)[at]
                                         : reinterpret_cast<const std::uint16_t*>(stored)[at];
  return {row_of_lane(*this, block, s, lane), static_cast<Column>(slice.first_column + column),
          values[planes.place_of(slice.first_step + step, slice_size) + lane],
          step >= slice.full_steps + extra_steps[s * slice_size + lane]};
}

template <class Real>
SellMatrix<Real> make_sell(const CsrView<Real>& a, SellShape shape, cpu::ThreadPool& pool) {
  SellMatrix<Real> to{shape.slice_size, partition_rows(a.starts, shape.sorting_scope), {0}};
  const Index blocks = std::ssize(to.partition.blocks);
  std::vector<BlockSlices> sliced_blocks(blocks);
  pool.parallel_for(blocks, [&](Index b, int /*worker*/) {
    sliced_blocks[b] = slice_block(a.starts, a.indices, to.partition.blocks[b], shape.slice_size);
  });
  std::vector<SliceOffsets> firsts{{}};
  for (const BlockSlices& sliced : sliced_blocks) {
    to.first_slices.push_back(to.first_slices.back() + std::ssize(sliced.slices));
    firsts.push_back({firsts.back().step + sliced.steps, firsts.back().index + sliced.index_bytes});
  }
  to.slices = Array<Slice>{to.first_slices.back()};
  to.extra_steps = Array<std::uint8_t>{to.first_slices.back() * shape.slice_size};
  to.row_offsets = Array<std::uint16_t>{to.first_slices.back() * shape.slice_size};
  to.indices = Array<std::byte>{firsts.back().index};
  // The planes lie an odd number of steps apart, so that they do not meet in one set of the cache.
  to.planes = {shape.plane_bits,
               (((firsts.back().step >> shape.plane_bits) + 1) | 1) * shape.slice_size};
  to.values = Array<Real>{to.planes.pitch << shape.plane_bits};
  pool.parallel_for(
      blocks, [&](Index b, int /*worker*/) { fill_block(a, b, sliced_blocks[b], firsts[b], to); });
  return to;
}

template struct SellMatrix<float>;
template struct SellMatrix<double>;
template SellMatrix<float> make_sell(const CsrView<float>&, SellShape, cpu::ThreadPool&);
template SellMatrix<double> make_sell(const CsrView<double>&, SellShape, cpu::ThreadPool&);

}  // namespace perwatt::spmv
