#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <random>

#include "backends/cpu/topology.hpp"
#include "workloads/linpack/schedule.hpp"

namespace perwatt::linpack {
namespace {

/// Fails the test if a task starts before what it reads is final, or if work is lost or repeated.
class Dependencies {
 public:
  explicit Dependencies(Grid grid) : grid_(grid) {}

  void check_start(const Task& task) {
    const Index k = task.step;
    if (task.kind != Task::Kind::panel) {
      EXPECT_EQ(threads_left_.at(k), 0);
    }
    if (task.kind == Task::Kind::product) {
      EXPECT_EQ(solves_[task.column], k + 1);
    } else {
      for (Index i = k; i < grid_.steps(); ++i) EXPECT_EQ((updates_[{i, task.column}]), k);
    }
  }

  void record_end(const Task& task) {
    if (task.kind == Task::Kind::panel)
      --threads_left_.try_emplace(task.step, task.thread.count).first->second;
    if (task.kind == Task::Kind::swap_and_solve) ++solves_[task.column];
    for (Index i = task.tiles.begin; i < task.tiles.end; ++i) ++updates_[{i, task.column}];
  }

  void check_complete() {
    for (Index j = 0; j <= grid_.rhs_column(); ++j) EXPECT_EQ(solves_[j], j);
    EXPECT_EQ(std::ssize(threads_left_), grid_.steps());
  }

 private:
  Grid grid_;
  std::map<Index, int> threads_left_;
  std::map<Index, Index> solves_;
  std::map<std::pair<Index, Index>, Index> updates_;
};

/// Plays a schedule on imaginary workers, and returns the time that it takes.
template <class Duration>
double simulate(Grid grid, int workers, int domains, Duration duration, Dependencies* checked) {
  std::vector<int> homes(workers);
  for (int worker = 0; worker < workers; ++worker) homes[worker] = worker % domains;
  Schedule schedule{
      grid,
      {homes, [=](Index j) { return j % std::min(domains, workers); }, max_cpu_panel_threads}};
  std::multimap<double, std::pair<int, Task>> running;
  std::vector<std::pair<int, Task>> assembled;
  std::vector<bool> is_busy(workers);
  double time = 0;
  while (!schedule.is_done()) {
    for (int worker = 0; worker < workers; ++worker) {
      const auto task = is_busy[worker] ? std::nullopt : schedule.take(worker % domains);
      if (!task) continue;
      is_busy[worker] = true;
      if (checked != nullptr) checked->check_start(*task);
      if (task->kind != Task::Kind::panel) {
        running.emplace(time + duration(*task), std::pair{worker, *task});
      } else if (assembled.emplace_back(worker, *task);
                 std::ssize(assembled) == task->thread.count) {
        for (const auto& thread : std::exchange(assembled, {}))
          running.emplace(time + duration(*task), thread);
      }
    }
    if (running.empty()) throw std::logic_error("deadlock");
    const auto ended = running.extract(running.begin());
    time = ended.key();
    is_busy[ended.mapped().first] = false;
    if (checked != nullptr) checked->record_end(ended.mapped().second);
    schedule.finish(ended.mapped().second);
  }
  EXPECT_DOUBLE_EQ(schedule.progress(), 1);
  return time;
}

TEST(Schedule, RespectsEveryDependencyWhateverTheTiming) {
  std::mt19937 random{5};
  const auto between = [&](int low, int high) {
    return std::uniform_int_distribution{low, high}(random);
  };
  for (int attempt = 0; attempt < 60; ++attempt) {
    const Grid grid{between(1, 3000), 240};
    Dependencies dependencies{grid};
    simulate(
        grid, between(1, 40), between(1, 4), [&](const Task&) { return between(1, 1000); },
        &dependencies);
    dependencies.check_complete();
  }
}

// Time is in tile products. A panel is taken to run at a quarter of a product's speed, and to
// spend one more on its barriers; a solve runs at half.
TEST(Schedule, Keeps128SimulatedWorkersBusy) {
  const Grid grid{40'000, 240};
  const auto steps = static_cast<double>(grid.steps());
  const auto duration = [&](const Task& task) {
    if (task.kind == Task::Kind::product) return static_cast<double>(task.tiles.size());
    if (task.kind == Task::Kind::swap_and_solve) return 1.0;
    return 1 + 2 * (steps - static_cast<double>(task.step)) / task.thread.count;
  };
  const double ideal = steps * steps * steps / 3 / 128;
  EXPECT_GT(ideal / simulate(grid, 128, 8, duration, nullptr), 0.93);
}

TEST(Placement, SpreadsOverNodesAndCoresBeforeSiblings) {
  const char* machine = "package:2 numa:2 l2:32(size=1048576) core:1 pu:2";
  const auto& cores = cpu::place_threads(128, machine);
  const auto& siblings = cpu::place_threads(256, machine);
  const auto& few = cpu::place_threads(4, machine);
  for (int i = 0; i < 128; ++i) {
    EXPECT_EQ(cores.places[i].cpus, (CpuSet{2 * i, 2 * i + 1}));
    EXPECT_EQ(cores.places[i].domain, i / 32);
  }
  EXPECT_EQ(cores.caches.level2, 2 * siblings.caches.level2);
  EXPECT_EQ(few.places[3].domain, 3);
}

}  // namespace
}  // namespace perwatt::linpack
