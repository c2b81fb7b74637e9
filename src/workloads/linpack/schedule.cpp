#include "workloads/linpack/schedule.hpp"

#include <cmath>
#include <tuple>

namespace perwatt::linpack {
namespace {

/// With fewer rows a thread spends more on the barrier at each pivot than it saves.
constexpr Index least_rows_per_seat = 256;
constexpr Index largest_crew = 64;
/// A crew gets this multiple of a column's fair share of the workers, because a panel runs well
/// below the speed of a product and must still finish within the step.
constexpr Index panel_allowance = 3;
/// Enough pieces in a step that workers run out of them at about the same time.
constexpr Index products_per_worker = 3;

bool is_urgent(const Task& task) { return task.column <= task.step + 1; }

}  // namespace

bool Schedule::Later::operator()(const Task& a, const Task& b) const {
  const auto key = [](const Task& task) {
    return std::tuple{task.kind != Task::Kind::panel, task.step, task.column, task.tiles.begin};
  };
  return key(a) > key(b);
}

Schedule::Schedule(Grid grid, int workers, int domains)
    : grid_(grid), workers_(workers), by_domain_(domains), columns_(grid.steps() + 1) {
  for (Index left = 1; left <= grid_.steps(); ++left) {
    total_work_ += static_cast<double>(left * left);
  }
  offer_panel(0);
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
  const Index k = task.step;
  if (--columns_[task.column].unfinished > 0) return;
  if (task.kind == Task::Kind::panel) {
    ++panels_done_;
    ++columns_done_;
    work_done_ += static_cast<double>(grid_.steps() - k);
    for (Index j = k + 1; j <= grid_.rhs_column(); ++j) {
      if (columns_[j].step == k) enter_step(k, j);
    }
  } else if (k + 1 == grid_.steps()) {
    ++columns_done_;
  } else if (task.kind == Task::Kind::swap_and_solve) {
    offer_products(k, task.column);
  } else {
    if (task.column < grid_.rhs_column()) work_done_ += static_cast<double>(grid_.steps() - k);
    enter_step(k + 1, task.column);
  }
}

void Schedule::enter_step(Index k, Index j) {
  columns_[j].step = k;
  if (j == k) {
    offer_panel(k);
  } else if (k < panels_done_) {
    offer({.kind = Task::Kind::swap_and_solve, .step = k, .column = j});
  }
}

void Schedule::offer(const Task& task) {
  ++columns_[task.column].unfinished;
  const int home = home_domain(task.column, static_cast<int>(by_domain_.size()));
  (is_urgent(task) ? urgent_ : by_domain_[home]).push(task);
}

void Schedule::offer_panel(Index k) {
  const int crew = crew_size(k);
  for (int rank = 0; rank < crew; ++rank) {
    offer({.kind = Task::Kind::panel, .step = k, .column = k, .seat = {rank, crew}});
  }
}

void Schedule::offer_products(Index k, Index j) {
  const Range below{k + 1, grid_.steps()};
  Index wanted = divide_up(products_per_worker * Index{workers_ - 1}, below.size());
  if (j == k + 1) wanted = std::max(wanted, Index{workers_} / 2);
  const Index pieces = std::clamp(wanted, Index{1}, below.size());
  for (Index piece = 0; piece < pieces; ++piece) {
    offer(
        {.kind = Task::Kind::product, .step = k, .column = j, .tiles = below.part(piece, pieces)});
  }
}

// A step's products are as many as the square of the columns left, and its panel is as long as
// some tens of them.
Index Schedule::first_panel_bound_step() const {
  return std::max(grid_.steps() - static_cast<Index>(4 * std::sqrt(workers_)), Index{0});
}

int Schedule::crew_size(Index k) const {
  const Index columns_left = grid_.steps() - k;
  const Index needed = k == 0 ? workers_ : divide_up(panel_allowance * workers_, columns_left);
  const Index useful =
      std::max(grid_.span({k, grid_.steps()}).size() / least_rows_per_seat, Index{1});
  return static_cast<int>(std::min({needed, useful, largest_crew, Index{workers_}}));
}

}  // namespace perwatt::linpack
