#include "workloads/linpack/panel_buffers.hpp"

#include "workloads/linpack/cpu/simd_kernels.hpp"

namespace perwatt::linpack {

PanelBuffers::PanelBuffers(Grid grid, bool has_panel_rows, const Allocator& allocate)
    : grid_(grid),
      slot_bytes_(slot_bytes(grid, has_panel_rows)),
      memory_(allocate(bytes(grid, has_panel_rows))) {
  // Faults the pages in before the clock starts.
  std::fill_n(memory_.get(), bytes(grid, has_panel_rows), std::byte{});
}

Index PanelBuffers::top_size(Grid grid) { return round_up(grid.block, tile_rows); }

Index PanelBuffers::header_bytes(Grid grid) {
  return pivot_bytes(grid) + round_up(top_size(grid) * top_size(grid) * grid.word(), 64);
}

Index PanelBuffers::slot_bytes(Grid grid, bool has_panel_rows) {
  return header_bytes(grid) +
         (has_panel_rows ? round_up(grid.row_count() * grid.widest_stride() * grid.word(), 64) : 0);
}

Index PanelBuffers::bytes(Grid grid, bool has_panel_rows) {
  const Index exchanges = grid.down.ranks > 1 ? grid.own_columns_after(-1) : 0;
  return panel_slots * slot_bytes(grid, has_panel_rows) + exchanges * 2 * tile_bytes(grid);
}

void PanelBuffers::record_pivots(Index k) {
  const auto width = static_cast<std::size_t>(grid_.span(k).size());
  row_swaps_[k % panel_slots] = row_swap_of(grid_, k, {pivots(k), width});
  if (const Index zero_pivot = pivots(k)[grid_.block]; zero_pivot >= 0)
    zero_pivot_ = std::min(zero_pivot_.value_or(grid_.n), k * grid_.block + zero_pivot);
}

}  // namespace perwatt::linpack
