#pragma once

#include <optional>
#include <queue>
#include <vector>

#include "workloads/linpack/grid.hpp"
#include "workloads/linpack/kernels.hpp"

namespace perwatt::linpack {

struct Task {
  enum class Kind { panel, swap_and_solve, product };

  Kind kind = Kind::panel;
  Index step = 0;
  Index column = 0;
  Seat seat;    ///< For a panel. All its seats must run at the same time.
  Range tiles;  ///< For a product.
};

/// The NUMA domain that holds a block column.
[[nodiscard]] constexpr int home_domain(Index column, int domains) {
  return static_cast<int>(column % domains);
}

/// The order of work in a right-looking LU, with no barrier between steps. The next panel and the
/// tasks that it waits for go first, which is the look-ahead. Otherwise a worker takes the oldest
/// task in its own NUMA domain, or failing that in any. It holds no threads and no lock.
class Schedule {
 public:
  Schedule(Grid grid, int workers, int domains);

  /// None while every remaining task waits for one that is running.
  [[nodiscard]] std::optional<Task> take(int domain);
  void finish(const Task& task);

  [[nodiscard]] bool is_done() const { return columns_done_ == grid_.steps() + 1; }
  /// Whether so few columns are left that the workers mostly wait for panels from this step on.
  [[nodiscard]] Index first_panel_bound_step() const;
  /// The share of the arithmetic that is finished.
  [[nodiscard]] double progress() const { return work_done_ / total_work_; }

 private:
  struct Later {
    bool operator()(const Task& a, const Task& b) const;
  };
  using Queue = std::priority_queue<Task, std::vector<Task>, Later>;

  struct Column {
    Index step = 0;        ///< The step that it is in, or waits for.
    Index unfinished = 0;  ///< Its tasks that are queued or running.
  };

  void offer(const Task& task);
  void offer_panel(Index k);
  void offer_products(Index k, Index j);
  void enter_step(Index k, Index j);
  [[nodiscard]] int crew_size(Index k) const;

  Grid grid_;
  int workers_;
  Queue urgent_;
  std::vector<Queue> by_domain_;
  std::vector<Column> columns_;
  Index panels_done_ = 0;
  Index columns_done_ = 0;
  double work_done_ = 0;
  double total_work_ = 0;
};

}  // namespace perwatt::linpack
