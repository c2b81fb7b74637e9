#pragma once

#include <vector>

#include "backends/cpu/barrier.hpp"
#include "backends/cpu/huge_buffer.hpp"
#include "workloads/linpack/cpu/pivot_exchange.hpp"
#include "workloads/linpack/cpu/simd_kernels.hpp"
#include "workloads/linpack/kernels.hpp"

namespace perwatt::linpack {

/// Returns the elements that one worker needs for a panel, or for one tile of U.
[[nodiscard]] constexpr Index scratch_size(Grid grid) {
  return round_up(grid.block, tile_rows) *
         std::max(grid.widest_stride(), round_up(grid.block, tile_rows));
}

/// The stride is an odd number of cache lines, so that one column of all slabs uses every cache
/// set.
[[nodiscard]] constexpr Index slab_stride(Grid grid, Index strip) {
  const Index line = 64 / grid.word();
  return round_up(round_up(grid.block, tile_rows) * strip, 2 * line) + line;
}

[[nodiscard]] constexpr Index slabs_size(Grid grid, Index strip) {
  return divide_up(grid.row_count(), strip) * slab_stride(grid, strip);
}

/// Factors one panel at a time by recursive LU. Several threads share this rank's rows of it.
template <class Real>
class PanelFactorizer {
 public:
  PanelFactorizer(Grid grid, const Group& column, int workers, Seconds spin_time);

  /// Factors panel k in `a`, which starts at this rank's first row of it, and fills the panel's
  /// header. Every thread of the panel calls this, each with its own `scratch`.
  void factor(Index k, Rows<Real> a, const PanelBuffers& buffers, ThreadRank thread, Real* scratch);

 private:
  class Share;
  struct alignas(64) Candidate {
    Pivot pivot;
  };

  cpu::Barrier barrier_;
  Grid grid_;
  SimdKernels<Real> simd_ = simd_kernels<Real>();
  Index slab_stride_;
  cpu::HugeBuffer<Real> slabs_;
  std::vector<Candidate> candidates_;
  PivotExchange<Real> exchange_;
};

extern template class PanelFactorizer<float>;
extern template class PanelFactorizer<double>;

}  // namespace perwatt::linpack
