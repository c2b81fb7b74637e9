#pragma once

#include <array>
#include <mutex>
#include <utility>

#include "workloads/linpack/gpu/accelerator.hpp"
#include "workloads/linpack/panel_buffers.hpp"

namespace perwatt::linpack {

/// Keeps the GPU's copies of the panels that are in use, and factors a panel there.
template <class Real>
class DevicePanels {
 public:
  /// What the tasks of one step read. The lists are those of RowSwap.
  struct View {
    Rows<Real> top;
    Rows<Real> lower;
    const Index *sources, *order, *displaced_from, *displaced_to;
  };

  DevicePanels(Grid grid, Accelerator& gpu, const PanelBuffers& buffers)
      : grid_(grid),
        buffers_(buffers),
        pivots_(gpu, grid.block + 1),
        workspace_(gpu, leaf_workspace_size(grid.row_count())) {
    for (Slot& slot : slots_) {
      slot.top = {gpu, grid.block * grid.stride(0)};
      slot.lower = {gpu, grid.row_count() * grid.stride(0)};
      slot.lists = {gpu, 4 * grid.block};
      slot.host_lists = {gpu, 4 * grid.block, MemoryKind::pinned};
    }
  }

  void forget() {
    for (Slot& slot : slots_) slot.ready_step = slot.factored_step = -1;
  }

  [[nodiscard]] Rows<Real> lower(Index k) const {
    return {slots_[k % panel_slots].lower.data(), grid_.stride(k)};
  }

  /// Factors a copy of `column` in `lower(k)`, and fills the panel's header. It needs P = 1.
  void factor(Index k, Rows<Real> column, Queue<Real>& queue) {
    const Range rows = grid_.rows_from(k);
    const Index width = grid_.span(k).size();
    const Rows<Real> panel = lower(k).from(rows.begin, 0);
    copy_run(queue, lower(k), column, rows);
    factor({.panel = panel,
            .rows = rows.size(),
            .width = width,
            .columns = {0, width},
            .pivots_rows = !grid_.is_mixed,
            .pivots = pivots_.data(),
            .zero_pivot = pivots_.data() + grid_.block,
            .workspace = workspace_.data()},
           queue);
    queue.copy(buffers_.pivots(k), pivots_.data(), (grid_.block + 1) * Index{sizeof(Index)});
    queue.copy_rows(buffers_.top<Real>(k), nullptr, panel, nullptr, width, width);
    slots_[k % panel_slots].factored_step = k;
  }

  /// The first task of a step that calls this uploads whatever is missing, while the others wait.
  View ready(Index k, Queue<Real>& queue) {
    Slot& slot = slots_[k % panel_slots];
    const Index* lists = slot.lists.data();
    const Index block = grid_.block, width = grid_.span(k).size();
    const View view{.top = {slot.top.data(), grid_.stride(k)},
                    .lower = lower(k),
                    .sources = lists,
                    .order = lists + block,
                    .displaced_from = lists + 2 * block,
                    .displaced_to = lists + 3 * block};
    const std::scoped_lock lock{slot.uploading};
    if (slot.ready_step == k) return view;
    const RowSwap& swap = buffers_.row_swap(k);
    Index* list = slot.host_lists.data();
    for (const auto* rows : {&swap.sources, &swap.order, &swap.displaced_from, &swap.displaced_to})
      std::ranges::copy(*rows, std::exchange(list, list + block));
    queue.copy(slot.lists.data(), slot.host_lists.data(), 4 * block * Index{sizeof(Index)});
    const bool is_here = slot.factored_step == k;
    queue.copy_rows(view.top, nullptr,
                    is_here ? lower(k).from(grid_.first_row(k), 0) : buffers_.top<Real>(k), nullptr,
                    width, width);
    if (!is_here) copy_run(queue, lower(k), buffers_.panel_rows<Real>(k), grid_.rows_from(k + 1));
    queue.wait();
    slot.ready_step = k;
    return view;
  }

 private:
  struct Slot {
    DeviceArray<Real> top, lower;
    DeviceArray<Index> lists, host_lists;
    Index ready_step = -1;
    Index factored_step = -1;
    std::mutex uploading;
  };

  static void factor(Leaf<Real> part, Queue<Real>& queue) {
    const auto [first, end] = part.columns;
    if (end - first <= leaf_width) return queue.factor_leaf(part);
    const Index middle = first + round_up((end - first) / 2, leaf_width);
    const Rows<Real> a = part.panel, u = a.from(first, middle);
    part.columns = {first, middle};
    factor(part, queue);
    // U12 = L11⁻¹ A12, and then A22 −= L21 U12.
    queue.solve_unit_lower(a.from(first, first), middle - first, u, end - middle);
    queue.subtract_product({.rows = part.rows - middle,
                            .columns = end - middle,
                            .depth = middle - first,
                            .a = a.from(middle, first).read_only(),
                            .b = u.read_only(),
                            .c = a.from(middle, middle)});
    part.columns = {middle, end};
    factor(part, queue);
  }

  Grid grid_;
  const PanelBuffers& buffers_;
  std::array<Slot, panel_slots> slots_;
  DeviceArray<Index> pivots_;
  DeviceArray<double> workspace_;
};

}  // namespace perwatt::linpack
