#pragma once

#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/barrier.hpp"
#include "backends/cpu/huge_buffer.hpp"
#include "workloads/linpack/cpu/simd_kernels.hpp"
#include "workloads/linpack/grid.hpp"
#include "workloads/linpack/kernels.hpp"

namespace perwatt::linpack {

/// A tall block to factor in place. Its rows and columns are padded with zeros to whole tiles.
/// Only a square panel, the last of a matrix, may need that in its columns.
struct Panel {
  Rows<double> a;
  Index rows = 0;
  Index columns = 0;
};

/// Recursive LU with partial pivoting of one panel at a time, by a crew that shares out its rows.
class PanelFactorizer {
 public:
  PanelFactorizer(Grid grid, const SimdKernels& simd, int workers, Seconds patience);

  [[nodiscard]] static Index doubles_needed(Grid grid, const SimdKernels& simd);

  /// Every seat calls this, each with its own `scratch` of a tile's size. Returns the first column
  /// without a usable pivot, if there is one.
  [[nodiscard]] std::optional<Index> factor(Panel panel, Seat seat, double* scratch);

  /// Row i of the last panel was exchanged with row pivots()[i].
  [[nodiscard]] std::span<const Index> pivots() const { return pivots_; }

 private:
  class Share;
  struct alignas(64) Candidate {
    Pivot pivot;
  };

  cpu::Barrier barrier_;
  SimdKernels simd_;
  Index slab_stride_;
  cpu::HugeBuffer slabs_;
  std::vector<Candidate> candidates_;
  std::vector<Index> pivots_;
  std::optional<Index> stuck_column_;
};

}  // namespace perwatt::linpack
