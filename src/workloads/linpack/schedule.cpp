#include "workloads/linpack/schedule.hpp"

#include <cmath>
#include <tuple>

namespace perwatt::linpack {
namespace {

/// A panel gets this multiple of a block column's fair share of the workers, because it runs well
/// below the speed of an update and must still finish within the step.
constexpr Index panel_allowance = 3;
/// A step is cut into this many updates for each worker, so that all finish at about the same time.
constexpr Index products_per_worker = 3;

bool is_urgent(const Task& task) {
  return task.column <= task.step + 1 || task.kind == Task::Kind::pack_rows;
}

}  // namespace

bool Schedule::Later::operator()(const Task& a, const Task& b) const {
  const auto key = [](const Task& task) {
    return std::tuple{task.kind != Task::Kind::panel, task.step, task.column, task.tiles.begin};
  };
  return key(a) > key(b);
}

Schedule::Schedule(Grid grid, WorkerPlacement placement)
    : grid_(grid),
      placement_(std::move(placement)),
      by_domain_(std::ranges::max(placement_.domains) + 1),
      columns_(grid.own_columns_after(-1)),
      steps_(grid.steps()) {
  for (Index k = 0; k < grid_.steps(); ++k) {
    steps_[k].users = grid_.own_columns_after(k) + 1;
    total_work_ += static_cast<double>(steps_[k].users * (grid_.steps() - k));
  }
  for (Index k = 0; k < panel_slots; ++k) grant_slot(k);
}

std::optional<Task> Schedule::take(int domain) {
  Queue* source = urgent_.empty() ? &by_domain_[domain] : &urgent_;
  if (source->empty()) {
    for (Queue& other : by_domain_) {
      if (other.empty()) continue;
      if (source->empty() || Later{}(source->top(), other.top())) source = &other;
    }
  }
  if (source->empty()) return std::nullopt;
  const Task task = source->top();
  source->pop();
  return task;
}

void Schedule::finish(const Task& task) {
  const Index k = task.step, j = task.column;
  if (task.kind == Task::Kind::receive_panel) return publish_panel(k);
  if (task.kind == Task::Kind::forward_panel) return release_panel(k);
  if (task.kind == Task::Kind::swap_rows) return offer({Task::Kind::swap_and_solve, k, j});
  if (--column(j).unfinished > 0) return;
  if (task.kind == Task::Kind::panel) return publish_panel(k);
  if (task.kind == Task::Kind::pack_rows) return messages_.push_back({Task::Kind::swap_rows, k, j});
  const bool has_products =
      task.kind == Task::Kind::swap_and_solve && grid_.rows_from(k + 1).size() > 0;
  if (has_products) return offer_products(k, j);
  leave_step(k, j);
}

void Schedule::grant_slot(Index k) {
  if (k >= grid_.steps()) return;
  steps_[k].has_slot = true;
  if (!grid_.across.owns(k)) {
    messages_.push_back({Task::Kind::receive_panel, k, k});
  } else if (column(k).step == k) {
    offer_panel(k);
  }
}

void Schedule::publish_panel(Index k) {
  steps_[k].has_panel = true;
  for (Index j = grid_.across.next_own(k + 1); j <= grid_.rhs_column(); j += grid_.across.ranks) {
    if (column(j).step == k) enter_step(k, j);
  }
  if (grid_.across.ranks == 1) return release_panel(k);
  messages_.push_back({Task::Kind::forward_panel, k, k});
}

void Schedule::release_panel(Index k) {
  work_done_ += static_cast<double>(grid_.steps() - k);
  if (--steps_[k].users > 0) return;
  ++steps_done_;
  grant_slot(k + panel_slots);
}

void Schedule::enter_step(Index k, Index j) {
  column(j).step = k;
  if (j == k) {
    if (steps_[k].has_slot) offer_panel(k);
  } else if (steps_[k].has_panel) {
    offer({grid_.down.ranks > 1 ? Task::Kind::pack_rows : Task::Kind::swap_and_solve, k, j});
  }
}

void Schedule::leave_step(Index k, Index j) {
  release_panel(k);
  if (k + 1 < grid_.steps()) enter_step(k + 1, j);
}

void Schedule::offer(const Task& task) {
  ++column(task.column).unfinished;
  Queue& queue = is_urgent(task) ? urgent_ : by_domain_[placement_.home(task.column)];
  queue.push(task);
}

void Schedule::offer_panel(Index k) {
  const int threads = panel_threads(k);
  for (int rank = 0; rank < threads; ++rank) {
    offer({.kind = Task::Kind::panel, .step = k, .column = k, .thread = {rank, threads}});
  }
}

void Schedule::offer_products(Index k, Index j) {
  const Range below{k + 1, grid_.steps()};
  Index wanted =
      divide_up(products_per_worker * Index{workers() - 1} * grid_.across.ranks, below.size());
  if (j == k + 1) wanted = std::max(wanted, Index{workers()} / 2);
  // Each piece has at least one of this rank's tiles.
  const Index pieces = std::max(std::min(wanted, below.size() / grid_.down.ranks), Index{1});
  for (Index piece = 0; piece < pieces; ++piece) {
    offer(
        {.kind = Task::Kind::product, .step = k, .column = j, .tiles = below.part(piece, pieces)});
  }
}

// A step's products are as many as the square of the columns left, and its panel is as long as
// some tens of them.
Index Schedule::first_panel_bound_step() const {
  const auto left = static_cast<Index>(4 * std::sqrt(workers() * grid_.ranks()));
  return std::max(grid_.steps() - left, Index{0});
}

int Schedule::panel_threads(Index k) const {
  const Index columns_left = std::max(grid_.own_columns_after(k), Index{1});
  // With several process rows each pivot waits for messages too.
  const Index needed =
      k == 0 ? workers() : divide_up(panel_allowance * workers() * grid_.down.ranks, columns_left);
  const Index most = std::min({needed, Index{placement_.max_panel_threads}, Index{workers()}});
  return useful_panel_threads(grid_, k, static_cast<int>(most));
}

}  // namespace perwatt::linpack
