#pragma once

#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "workloads/linpack/grid.hpp"
#include "workloads/linpack/kernels.hpp"

namespace perwatt::linpack {

struct Task {
  enum class Kind {
    // Workers run these.
    panel,
    pack_rows,
    swap_and_solve,
    product,
    // PanelMessages runs these.
    receive_panel,
    forward_panel,
    swap_rows
  };

  Kind kind = Kind::panel;
  Index step = 0;
  Index column = 0;
  ThreadRank thread;  ///< For a panel. All its threads must run at the same time.
  Range tiles;        ///< For a product.
};

/// One rank's order of work in a right-looking LU, with no barrier between steps. The next panel
/// and the tasks that it waits for go first, which is the look-ahead; so does packing rows, so that
/// one block column's travel while others are updated. Otherwise a worker takes the oldest task in
/// its own domain, or failing that in any. It holds no threads and no lock.
class Schedule {
 public:
  Schedule(Grid grid, WorkerPlacement placement);

  /// Returns none while every remaining task waits for one that is running.
  [[nodiscard]] std::optional<Task> take(int domain);
  /// Messages need no worker, so all that can start do.
  [[nodiscard]] std::vector<Task> take_messages() { return std::exchange(messages_, {}); }
  [[nodiscard]] bool has_messages() const { return !messages_.empty(); }
  void finish(const Task& task);

  [[nodiscard]] bool is_done() const { return steps_done_ == grid_.steps(); }
  /// Returns the step from which so few columns are left that the workers mostly wait for panels.
  [[nodiscard]] Index first_panel_bound_step() const;
  /// Returns the share of the arithmetic that is finished.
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

  struct Step {
    /// The earlier panel in its slot is no longer needed.
    bool has_slot = false;
    bool has_panel = false;
    /// This counts the block columns that still need the panel, plus one for forwarding it.
    Index users = 0;
  };

  [[nodiscard]] int workers() const { return static_cast<int>(placement_.domains.size()); }
  Column& column(Index j) { return columns_[j / grid_.across.ranks]; }
  void offer(const Task& task);
  void offer_panel(Index k);
  void offer_products(Index k, Index j);
  void grant_slot(Index k);
  void publish_panel(Index k);
  void release_panel(Index k);
  void enter_step(Index k, Index j);
  void leave_step(Index k, Index j);
  [[nodiscard]] int panel_threads(Index k) const;

  Grid grid_;
  WorkerPlacement placement_;
  Queue urgent_;
  std::vector<Queue> by_domain_;
  std::vector<Task> messages_;
  std::vector<Column> columns_;
  std::vector<Step> steps_;
  Index steps_done_ = 0;
  double work_done_ = 0;
  double total_work_ = 0;
};

}  // namespace perwatt::linpack
