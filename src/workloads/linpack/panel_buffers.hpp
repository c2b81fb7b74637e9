#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "workloads/linpack/grid.hpp"
#include "workloads/linpack/row_swap.hpp"
#include "workloads/linpack/rows.hpp"

namespace perwatt::linpack {

/// Returns memory that is aligned to a cache line.
using Allocator = std::function<std::shared_ptr<std::byte>(Index bytes)>;

/// The host memory through which panels and swapped rows pass between tasks and between ranks.
/// There is a slot for each panel in use.
class PanelBuffers {
 public:
  /// Without `has_panel_rows` there is no room for `panel_rows`.
  PanelBuffers(Grid grid, bool has_panel_rows, const Allocator& allocate);

  /// These return the size of all buffers, and that of a panel's header, which is its pivots and
  /// its top tile.
  [[nodiscard]] static Index bytes(Grid grid, bool has_panel_rows);
  [[nodiscard]] static Index header_bytes(Grid grid);

  [[nodiscard]] std::span<std::byte> header(Index k) const {
    return {slot(k), static_cast<std::size_t>(header_bytes(grid_))};
  }
  /// Pivot rows count from the top of the panel. Entry `block` is the first zero pivot's column, or
  /// −1.
  [[nodiscard]] Index* pivots(Index k) const { return reinterpret_cast<Index*>(slot(k)); }
  /// Returns L_kk and U_kk, with room for the CPU's kernels to pad them.
  template <class Real>
  [[nodiscard]] Rows<Real> top(Index k) const {
    return {reinterpret_cast<Real*>(slot(k) + pivot_bytes(grid_)), top_size(grid_)};
  }
  /// Returns a copy of block column k, by local rows.
  template <class Real>
  [[nodiscard]] Rows<Real> panel_rows(Index k) const {
    return {reinterpret_cast<Real*>(slot(k) + header_bytes(grid_)), grid_.stride(k)};
  }

  [[nodiscard]] const RowSwap& row_swap(Index k) const { return row_swaps_[k % panel_slots]; }
  /// Works out the row swap and notes any zero pivot, once the header of panel k is complete.
  void record_pivots(Index k);
  /// Returns the first column of A with a zero pivot, among the panels recorded so far.
  [[nodiscard]] std::optional<Index> zero_pivot() const { return zero_pivot_; }
  void clear_zero_pivot() { zero_pivot_.reset(); }

  /// These return the pivot rows and the displaced rows of block column j. They exist for P > 1.
  template <class Real>
  [[nodiscard]] Rows<Real> gathered(Index j) const {
    return {reinterpret_cast<Real*>(slot_bytes_ * panel_slots + memory_.get() +
                                    j / grid_.across.ranks * 2 * tile_bytes(grid_)),
            grid_.stride(j)};
  }
  template <class Real>
  [[nodiscard]] Rows<Real> displaced(Index j) const {
    return {gathered<Real>(j).data + tile_bytes(grid_) / Index{sizeof(Real)}, grid_.stride(j)};
  }

 private:
  static Index pivot_bytes(Grid grid) {
    return round_up((grid.block + 1) * Index{sizeof(Index)}, 64);
  }
  static Index top_size(Grid grid);
  static Index tile_bytes(Grid grid) {
    return round_up(grid.block * grid.widest_stride() * grid.word(), 64);
  }
  static Index slot_bytes(Grid grid, bool has_panel_rows);
  [[nodiscard]] std::byte* slot(Index k) const {
    return memory_.get() + k % panel_slots * slot_bytes_;
  }

  Grid grid_;
  Index slot_bytes_;
  std::shared_ptr<std::byte> memory_;
  std::array<RowSwap, panel_slots> row_swaps_;
  std::optional<Index> zero_pivot_;
};

}  // namespace perwatt::linpack
