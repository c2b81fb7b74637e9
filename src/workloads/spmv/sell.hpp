// SELL-C-σ, after Kreutzer, Hager, Wellein, Fehske and Bishop (SIAM J. Sci. Comput. 36, 2014).
//
// Within each sorting scope of σ rows, the rows are sorted by length. Each C of them form a slice,
// which is padded to its longest row and stored by columns, so that one SIMD lane has each row:
//
//   y[row(s, lane)] = α Σ_step value(s, step, lane) x[column(s, step, lane)] + β y[row(s, lane)].
//
// There are three extensions. A long row is spread over the lanes of a slice of its own. A step
// stores one column index if its lanes read neighbours, or else 16 bits a lane where those suffice.
// On a CPU the values are dealt into several streams.
#pragma once

#include "backends/cpu/thread_pool.hpp"
#include "workloads/spmv/blocks.hpp"
#include "workloads/spmv/csr.hpp"
#include "workloads/spmv/sell_slice.hpp"

namespace perwatt::spmv {

struct SellShape {
  /// This is C, the number of lanes in a slice. It is even, and at most 128.
  Index slice_size = 0;
  /// This is σ, the block within which rows are sorted. It has at most 65536 rows, and a piece of a
  /// long row at most 65535 steps.
  BlockLimits sorting_scope;
  int plane_bits = 0;
};

/// A GPU has a lane for each thread of a warp, and pieces short enough not to hold it up.
constexpr SellShape warp_sell{32, {.rows = 4096, .entries = 1 << 18, .piece = 4096}};

template <class Real>
struct Slot {
  Index row = 0;
  Column column = 0;
  Real value = 0;
  bool is_padding = false;
};

template <class Real>
struct SellMatrix {
  Index slice_size = 0;
  Partition partition;
  /// The first slice of each block, followed by the number of slices.
  std::vector<Index> first_slices;
  Array<Slice> slices;
  Array<std::uint8_t> extra_steps;
  Array<std::uint16_t> row_offsets;
  Array<std::byte> indices;
  Array<Real> values;
  Planes planes;

  [[nodiscard]] SellArrays<Real> arrays() const {
    return {.slices = slices.data(),
            .extra_steps = extra_steps.data(),
            .row_offsets = row_offsets.data(),
            .indices = indices.data(),
            .values = values.data(),
            .planes = planes};
  }

  [[nodiscard]] Index bytes() const {
    return partition.bytes() +
           static_cast<Index>(slices.size_bytes() + extra_steps.size_bytes() +
                              row_offsets.size_bytes() + indices.size() + values.size_bytes());
  }

  /// Calls visit(Slot) in the order in which the slots are stored and the kernels read x.
  template <class Visit>
  void for_each_slot(Visit visit) const {
    for (std::size_t b = 0; b < partition.blocks.size(); ++b) {
      for (Index s = first_slices[b]; s < first_slices[b + 1]; ++s) {
        for (Index step = 0; step < slices[s].width; ++step) {
          for (Index lane = 0; lane < slice_size; ++lane)
            visit(slot(partition.blocks[b], s, step, lane));
        }
      }
    }
  }

 private:
  [[nodiscard]] Slot<Real> slot(const Block& block, Index s, Index step, Index lane) const;
};

template <class Real>
[[nodiscard]] SellMatrix<Real> make_sell(const CsrView<Real>& a, SellShape shape,
                                         cpu::ThreadPool& pool);

/// The slices of one block, before the entries move. They count steps and bytes from its start.
struct BlockSlices {
  std::vector<Slice> slices;
  std::vector<std::uint8_t> extra_steps;
  std::vector<std::uint16_t> row_offsets;
  Index steps = 0;
  Index index_bytes = 0;
};

[[nodiscard]] BlockSlices slice_block(std::span<const Index> starts,
                                      std::span<const Column> indices, const Block& block,
                                      Index slice_size);

}  // namespace perwatt::spmv
