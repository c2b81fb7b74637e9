#include "measure/launcher_watch.hpp"

#include <algorithm>

#include "core/process_tree.hpp"

namespace perwatt {
namespace {

/// srun itself takes several times this long to start and end.
constexpr Seconds shortest_poll_interval{0.01};
constexpr Seconds longest_poll_interval{2};
constexpr double share_of_elapsed_time = 0.05;
/// The share of one core that looking may take in a long run with very many processes.
constexpr double polling_budget = 0.001;

}  // namespace

Seconds LauncherWatch::poll(pid_t command) {
  if (now() >= next_poll_) {
    const Seconds before = thread_cpu_time();
    search(command);
    const Seconds affordable = (thread_cpu_time() - before) * (1 / polling_budget);
    const Seconds wanted = (now() - start_) * share_of_elapsed_time;
    next_poll_ = now() + std::clamp(wanted, shortest_poll_interval,
                                    std::max(longest_poll_interval, affordable));
  }
  return std::max(next_poll_ - now(), Seconds{});
}

void LauncherWatch::search(pid_t process) {
  if (const auto launch = placement_of_launch(process_arguments(process), host_)) {
    placement_ = combined(placement_,
                          placement_.includes_this_host ? within_script(*launch, host_) : *launch);
    return;
  }
  for (const pid_t child : children_of(process)) search(child);
}

}  // namespace perwatt
