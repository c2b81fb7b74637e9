#include "workloads/linpack/cpu/panel.hpp"

#include <algorithm>
#include <limits>

namespace perwatt::linpack {
namespace {

/// An odd number of cache lines, so that one column of all the slabs uses every cache set.
Index slab_stride(Grid grid, const SimdKernels& simd) {
  return round_up(grid.block * simd.strip, 16) + 8;
}

}  // namespace

/// One seat's part of one panel. It works on a copy in slabs. Each pivot row leaves the slabs for
/// its final place at the top of the panel, and a row of zeros stays behind, so no loop has to
/// skip finished rows.
class PanelFactorizer::Share {
 public:
  Share(PanelFactorizer& shared, Panel panel, Seat seat, double* scratch)
      : shared_(shared),
        simd_(shared.simd_),
        panel_(panel),
        width_(round_up(panel.columns, tile_rows)),
        seat_(seat),
        scratch_(scratch),
        own_(Range{0, divide_up(panel.rows, simd_.strip)}.part(seat.rank, seat.crew)) {}

  void run() {
    copy_in();
    if (factor({0, width_})) copy_out();
  }

 private:
  [[nodiscard]] Rows<double> slab(Index s) const {
    return {shared_.slabs_.data() + s * shared_.slab_stride_, simd_.strip};
  }
  /// One row of the panel, as a column of a slab.
  [[nodiscard]] Rows<double> row(Index i) const {
    return slab(i / simd_.strip).from(0, i % simd_.strip);
  }
  [[nodiscard]] Index rows_in_slab(Index s) const {
    return std::min(simd_.strip, panel_.rows - s * simd_.strip);
  }
  /// This seat's slabs that still hold a row, once `finished` rows have left.
  [[nodiscard]] Range live(Index finished) const {
    return {std::clamp(finished / simd_.strip, own_.begin, own_.end), own_.end};
  }
  [[nodiscard]] Slabs slabs(Range which) const {
    return {slab(which.begin).data, shared_.slab_stride_, which.size()};
  }

  void copy_in() const {
    for (Index s = own_.begin; s < own_.end; ++s) {
      if (rows_in_slab(s) < simd_.strip) std::fill(slab(s)[0], slab(s)[width_], 0.0);
      simd_.transpose(panel_.a.from(s * simd_.strip, 0).read_only(), rows_in_slab(s), width_,
                      slab(s));
    }
  }

  void copy_out() const {
    for (Index s = live(width_).begin; s < own_.end; ++s) {
      const Index finished = std::max(width_ - s * simd_.strip, Index{0});
      simd_.transpose(slab(s).from(0, finished).read_only(), width_, rows_in_slab(s) - finished,
                      panel_.a.from(s * simd_.strip + finished, 0));
    }
  }

  bool factor(Range columns) {
    if (columns.size() == tile_rows) return factor_leaf(columns);
    const Index middle = columns.begin + round_up(columns.size() / 2, tile_rows);
    const Range left{columns.begin, middle};
    const Range right{middle, columns.end};
    if (!factor(left)) return false;
    solve_top(left, right);     // U12 = L11⁻¹ A12
    update_below(left, right);  // A22 −= L21 U12
    return factor(right);
  }

  bool factor_leaf(Range columns) {
    Range searched = live(columns.begin);
    Pivot pivot = simd_.find_pivot(slabs(searched), columns.begin);
    for (Index j = columns.begin; j < std::min(columns.end, panel_.columns); ++j) {
      pivot.row += searched.begin * simd_.strip;
      shared_.candidates_[seat_.rank].pivot = pivot;
      shared_.barrier_.arrive_and_wait(seat_.crew, [&] { take_pivot(j); });
      if (shared_.stuck_column_) return false;
      searched = live(j + 1);
      pivot = simd_.eliminate(slabs(searched), {j, columns.end}, panel_.a[j] + j);
    }
    return true;
  }

  /// Runs on one thread while the crew waits.
  void take_pivot(Index j) const {
    Pivot best;
    for (const auto& candidate : std::span{shared_.candidates_}.first(seat_.crew)) {
      if (candidate.pivot.magnitude > best.magnitude) best = candidate.pivot;
    }
    // The reciprocal of anything smaller overflows.
    if (best.magnitude < std::numeric_limits<double>::min()) {
      shared_.stuck_column_ = j;
      return;
    }
    shared_.pivots_[j] = best.row;
    const Rows<double> chosen = row(best.row);
    const Rows<double> displaced = row(j);
    double* top = panel_.a[j];
    for (Index column = 0; column < width_; ++column) {
      top[column] = *chosen[column];
      *chosen[column] = *displaced[column];
      *displaced[column] = 0;
    }
  }

  void solve_top(Range left, Range right) const {
    const Rows<const double> l = panel_.a.from(left.begin, left.begin).read_only();
    const Rows<double> x{scratch_, simd_.strip};
    const Range own_strips =
        Range{0, divide_up(right.size(), simd_.strip)}.part(seat_.rank, seat_.crew);
    for (Index s = own_strips.begin; s < own_strips.end; ++s) {
      const Rows<double> u = panel_.a.from(left.begin, right.begin + s * simd_.strip);
      const Index columns = std::min(simd_.strip, right.size() - s * simd_.strip);
      std::fill(x[0], x[left.size()], 0.0);
      for (Index i = 0; i < left.size(); ++i) std::copy_n(u[i], columns, x[i]);
      simd_.solve_strips(l, left.size(), scratch_, columns);
      for (Index i = 0; i < left.size(); ++i) std::copy_n(x[i], columns, u[i]);
    }
    shared_.barrier_.arrive_and_wait(seat_.crew);
  }

  void update_below(Range left, Range right) const {
    simd_.transpose(panel_.a.from(left.begin, right.begin).read_only(), left.size(), right.size(),
                    {scratch_, left.size()});
    simd_.update_slabs(slabs(live(left.end)), left, right, scratch_);
  }

  PanelFactorizer& shared_;
  const SimdKernels& simd_;
  Panel panel_;
  Index width_;
  Seat seat_;
  double* scratch_;
  Range own_;
};

PanelFactorizer::PanelFactorizer(Grid grid, const SimdKernels& simd, int workers, Seconds patience)
    : barrier_(patience),
      simd_(simd),
      slab_stride_(slab_stride(grid, simd)),
      slabs_(doubles_needed(grid, simd)),
      candidates_(workers),
      pivots_(grid.block) {
  // Faults the pages in before the clock starts.
  std::fill_n(slabs_.data(), doubles_needed(grid, simd), 0.0);
}

Index PanelFactorizer::doubles_needed(Grid grid, const SimdKernels& simd) {
  return divide_up(round_up(grid.n, tile_rows), simd.strip) * slab_stride(grid, simd);
}

std::optional<Index> PanelFactorizer::factor(Panel panel, Seat seat, double* scratch) {
  if (seat.rank == 0) stuck_column_.reset();
  Share{*this, panel, seat, scratch}.run();
  return stuck_column_;
}

}  // namespace perwatt::linpack
