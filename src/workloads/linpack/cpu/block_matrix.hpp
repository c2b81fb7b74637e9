#pragma once

#include "backends/cpu/huge_buffer.hpp"
#include "backends/cpu/team.hpp"
#include "workloads/linpack/cpu/simd_kernels.hpp"
#include "workloads/linpack/grid.hpp"
#include "workloads/linpack/system.hpp"

namespace perwatt::linpack {

/// [A | B] as block columns, each stored row by row and padded with zeros to whole tiles. A row
/// exchange is then a plain copy, and each tile_rows rows of a factored panel are one run of
/// memory, which is the packed form that the update kernel reads. A finished tile of U is packed
/// into strips in its own place. So L and U are packed once, and take no extra memory.
class BlockMatrix {
 public:
  BlockMatrix(Grid grid, Index granule);

  [[nodiscard]] static Index doubles_needed(Grid grid, Index granule);

  /// Each block column is written by threads of its home domain, which places its pages.
  void load(const System& system, cpu::Team& team);

  [[nodiscard]] Grid grid() const { return grid_; }
  /// The columns of [A | B] in block column j.
  [[nodiscard]] Range columns(Index j) const;
  /// The rows of some tiles, with padding.
  [[nodiscard]] Index height(Range tiles) const {
    return round_up(grid_.span(tiles).size(), tile_rows);
  }
  /// Block column j, from tile i down.
  [[nodiscard]] Rows<double> tile(Index i, Index j) const;

 private:
  Grid grid_;
  Index granule_;
  Index right_hand_sides_ = 1;
  cpu::HugeBuffer values_;
};

}  // namespace perwatt::linpack
