#pragma once

#include <algorithm>
#include <vector>

#include "workloads/linpack/panel_buffers.hpp"
#include "workloads/linpack/system.hpp"

namespace perwatt::linpack {

/// With several process rows, a block column has one more tile at its end, for the U_kj of steps
/// whose top tile is another rank's.
[[nodiscard]] constexpr Index column_bytes(Grid grid, Index j) {
  const Index rows = grid.row_count() + (grid.down.ranks > 1 ? grid.block : 0);
  return round_up(rows * grid.stride(j) * grid.word(), 256);
}

/// Returns the bytes of those block columns in `columns` that this rank owns.
[[nodiscard]] constexpr Index matrix_bytes(Grid grid, Range columns) {
  const Index full = std::clamp(grid.steps() - 1, columns.begin, columns.end);
  Index bytes = (grid.across.own_before(full) - grid.across.own_before(columns.begin)) *
                column_bytes(grid, 0);
  for (Index j = full; j < columns.end; ++j)
    bytes += grid.across.owns(j) ? column_bytes(grid, j) : 0;
  return bytes;
}

/// One rank's share of [A | B], as block columns that are each stored row by row. A row swap is
/// then a plain copy. A factored panel is one run of memory, so it is sent without packing and is
/// already in the form that the CPU's update reads.
template <class Real>
class BlockMatrix {
 public:
  explicit BlockMatrix(Grid grid) : grid_(grid) {}

  /// Allocates those block columns in `columns` that this rank owns. Calls go from left to right.
  void place(Range columns, const Allocator& allocate) {
    if (matrix_bytes(grid_, columns) == 0) return;
    std::byte* next = memory_.emplace_back(allocate(matrix_bytes(grid_, columns))).get();
    columns_.resize(grid_.across.own_before(columns.end));
    for (Index j = grid_.across.next_own(columns.begin); j < columns.end; j += grid_.across.ranks) {
      columns_[j / grid_.across.ranks] = reinterpret_cast<Real*>(next);
      next += column_bytes(grid_, j);
    }
  }

  [[nodiscard]] Rows<Real> column(Index j) const {
    const auto own = static_cast<std::size_t>(j / grid_.across.ranks);
    return {own < columns_.size() ? columns_[own] : nullptr, grid_.stride(j)};
  }
  /// Returns block column j, from tile i down.
  [[nodiscard]] Rows<Real> tile(Index i, Index j) const {
    return column(j).from(grid_.first_row(i), 0);
  }
  /// Returns the tile that holds U_kj.
  [[nodiscard]] Rows<Real> upper(Index k, Index j) const {
    return tile(grid_.down.owns(k) ? k : grid_.steps(), j);
  }

  /// Returns A_*j −= L U_kj for all local rows, given the panel's rows L.
  [[nodiscard]] Product<Real> update(Index k, Index j, Rows<Real> lower) const {
    return {.columns = grid_.columns(j).size(),
            .depth = grid_.block,
            .a = lower.read_only(),
            .b = upper(k, j).read_only(),
            .c = column(j)};
  }

 private:
  Grid grid_;
  std::vector<std::shared_ptr<std::byte>> memory_;
  std::vector<Real*> columns_;
};

/// Writes some local rows of block column j to the same rows of `to`, padded with zeros.
template <class Real>
void fill_rows(Grid grid, const System& system, Index j, Range rows, Rows<Real> to) {
  const Range columns = grid.columns(j);
  std::vector<double> some(64 * to.stride);
  for (Index row = rows.begin; row < rows.end;) {
    const Index count = std::min({Index{64}, rows.end - row, grid.block - row % grid.block});
    system.fill({grid.global_row(row), grid.global_row(row) + count}, columns, some.data(),
                to.stride);
    std::copy_n(some.data(), count * to.stride, to[row]);
    row += count;
  }
}

}  // namespace perwatt::linpack
