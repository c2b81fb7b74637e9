#include "workloads/linpack/factorization.hpp"

#include <fmt/format.h>

#include <mutex>

#include "backends/cpu/barrier.hpp"
#include "perwatt/linpack.hpp"
#include "perwatt/regions.hpp"
#include "workloads/linpack/schedule.hpp"

namespace perwatt::linpack {
namespace {

/// The schedule, shared between workers.
class Dispatcher {
 public:
  Dispatcher(Schedule schedule, Seconds patience)
      : schedule_(std::move(schedule)), patience_(patience) {}

  /// Hands in the last task and waits for the next; none once the work is over. Doing both under
  /// one lock gives a worker the product that its own solve released, whose U is in its cache.
  std::optional<Task> exchange(const std::optional<Task>& finished, int domain) {
    std::unique_lock lock{mutex_};
    if (finished) {
      schedule_.finish(*finished);
      changes_.advance();
    }
    while (!schedule_.is_done() && !singular_column_) {
      if (auto task = schedule_.take(domain)) return task;
      const auto seen = changes_.current();
      lock.unlock();
      changes_.wait_past(seen, patience_);
      lock.lock();
    }
    return std::nullopt;
  }

  void stop_at(Index singular_column) {
    const std::scoped_lock lock{mutex_};
    singular_column_ = singular_column;
  }

  [[nodiscard]] double progress() {
    const std::scoped_lock lock{mutex_};
    return schedule_.progress();
  }

  [[nodiscard]] std::optional<Index> singular_column() const { return singular_column_; }

 private:
  cpu::EventCount changes_;
  std::mutex mutex_;
  Schedule schedule_;
  Seconds patience_;
  std::optional<Index> singular_column_;
};

void work(Dispatcher& dispatcher, Kernels& kernels, int worker, int domain,
          const std::function<void(Index)>& on_panel) {
  std::optional<Task> task;
  while ((task = dispatcher.exchange(task, domain))) {
    const Index k = task->step;
    switch (task->kind) {
      case Task::Kind::panel:  // P A_*k = L_*k U_kk
        on_panel(k);
        if (const auto stuck = kernels.factor_panel(k, task->seat, worker)) {
          dispatcher.stop_at(*stuck);
        }
        break;
      case Task::Kind::swap_and_solve:  // U_kj = L_kk⁻¹ (P A)_kj
        kernels.swap_and_solve(k, task->column, worker);
        break;
      case Task::Kind::product:  // A_ij −= L_ik U_kj
        kernels.subtract_product(k, task->column, task->tiles);
        break;
    }
  }
}

}  // namespace

void factorize(Grid grid, Kernels& kernels, cpu::Team& team,
               const std::function<void(double)>& progress) {
  const std::vector<int> domains = team.domains();
  Schedule schedule{grid, team.size(), std::ranges::max(domains) + 1};
  const Index turning_point = schedule.first_panel_bound_step();
  Dispatcher dispatcher{std::move(schedule), team.patience()};

  // The calling thread marks the stages, since only one thread may cause a switch of the clock.
  std::atomic<bool> has_turned = false;
  std::optional<Region> stage{std::in_place,
                              turning_point > 0 ? "linpack.update_bound" : "linpack.panel_bound"};
  const auto on_panel = [&](Index k) {
    if (k == turning_point && k > 0 && !has_turned.exchange(true)) team.nudge();
  };
  team.run([&](int worker) { work(dispatcher, kernels, worker, domains[worker], on_panel); },
           [&, is_marked = false]() mutable {
             if (has_turned && !std::exchange(is_marked, true))
               stage.emplace("linpack.panel_bound");
             if (progress) progress(dispatcher.progress());
           });
  if (const auto column = dispatcher.singular_column()) {
    throw SingularSystem(
        fmt::format("The matrix is singular: column {} of {} is a combination of those before it.",
                    *column + 1, grid.n));
  }
}

}  // namespace perwatt::linpack
