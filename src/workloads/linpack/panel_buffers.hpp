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

/// Memory aligned to a cache line, which goes with its last pointer.
using Allocator = std::function<std::shared_ptr<std::byte>(Index bytes)>;

/// The host memory through which a panel and exchanged rows pass between tasks and between ranks.
class PanelBuffers {
 public:
  /// Without `has_panel_rows` there is no room for `panel_rows`.
  PanelBuffers(Grid grid, bool has_panel_rows, const Allocator& allocate);

  /// Of all of it, and of a panel's head: its pivots and its top tile, as one message.
  [[nodiscard]] static Index bytes(Grid grid, bool has_panel_rows);
  [[nodiscard]] static Index header_bytes(Grid grid);

  [[nodiscard]] std::span<std::byte> header(Index k) const {
    return {slot(k), static_cast<std::size_t>(header_bytes(grid_))};
  }
  /// Rows count from the top of the panel. After `block` of them comes its first column without a
  /// usable pivot, or -1.
  [[nodiscard]] Index* pivots(Index k) const { return reinterpret_cast<Index*>(slot(k)); }
  /// L_kk and U_kk, with room for the CPU's kernels to pad them.
  template <class Real>
  [[nodiscard]] Rows<Real> top(Index k) const {
    return {reinterpret_cast<Real*>(slot(k) + pivot_bytes(grid_)), top_size(grid_)};
  }
  /// A copy of block column k, by local rows.
  template <class Real>
  [[nodiscard]] Rows<Real> panel_rows(Index k) const {
    return {reinterpret_cast<Real*>(slot(k) + header_bytes(grid_)), grid_.stride(k)};
  }

  [[nodiscard]] const RowSwap& row_swap(Index k) const { return row_swaps_[k % panel_slots]; }
  /// Once the head of panel k is complete.
  void record_pivots(Index k);
  /// The first column of A without a usable pivot, among the panels that have been routed.
  [[nodiscard]] std::optional<Index> zero_pivot() const { return zero_pivot_; }
  void clear_zero_pivot() { zero_pivot_.reset(); }

  /// For block column j, if there is more than one process row.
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
