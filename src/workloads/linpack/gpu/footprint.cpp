#include "workloads/linpack/gpu/footprint.hpp"

#include "workloads/linpack/block_matrix.hpp"
#include "workloads/linpack/cpu/blocking.hpp"
#include "workloads/linpack/cpu/panel.hpp"
#include "workloads/linpack/gpu/accelerator.hpp"

namespace perwatt::linpack {
namespace {

Footprint footprint_from(Grid grid, Index first_resident, int cpu_threads) {
  Footprint footprint{first_resident, matrix_bytes(grid, {first_resident, grid.steps() + 1}),
                      matrix_bytes(grid, {0, first_resident})};
  const Index row = grid.widest_stride() * grid.word(), tile = grid.block * row,
              panel = grid.row_count() * row;
  const Index stream_workers = resident_workers + (footprint.streams() ? streaming_workers : 0);
  const Index each_stream_worker = tile + (footprint.streams() ? 2 * streamed_rows(grid) * row : 0);
  const Index vectors = 8 * (3 * grid.n + leaf_workspace_size(grid.row_count()));
  footprint.device_bytes = footprint.resident_bytes +
                           panel_slots * (panel + PanelBuffers::header_bytes(grid)) +
                           stream_workers * each_stream_worker + vectors;
  // The host also holds the diagonal tiles and, with several process rows, the CPUs' panel.
  footprint.host_bytes = footprint.streamed_bytes + PanelBuffers::bytes(grid, true) +
                         grid.own_columns_after(-1) * tile;
  if (grid.down.ranks > 1)
    footprint.host_bytes +=
        (slabs_size(grid, strip_width(grid.is_mixed)) + cpu_threads * scratch_size(grid)) *
        grid.word();
  return footprint;
}

}  // namespace

Footprint plan_footprint(Grid grid, Index room, Index resident_limit, int cpu_threads) {
  for (Index first = 0;; ++first) {
    const Footprint footprint = footprint_from(grid, first, cpu_threads);
    if ((footprint.device_bytes <= room && footprint.resident_bytes <= resident_limit) ||
        first > grid.steps())
      return footprint;
  }
}

}  // namespace perwatt::linpack
