#include "measure/orphans.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "core/process_tree.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

/// How long after the command a process may end and still be no part of its work. A daemon, such
/// as the one that Open MPI starts for a lone rank, first has to notice that its client is gone.
constexpr Seconds worker_exit_time{0.05};
constexpr Seconds daemon_exit_time{0.5};
constexpr double negligible_share = 0.01;

bool is_daemon(pid_t process) { return ::getsid(process) != ::getsid(0); }

void pause_briefly() { std::this_thread::sleep_for(std::chrono::milliseconds{2}); }

}  // namespace

Orphans::Orphans() : own_children_(children_of_thread(::getpid(), ::getpid())) {
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
}

std::vector<pid_t> Orphans::running() const {
  auto children = children_of_thread(::getpid(), ::getpid());
  std::erase_if(children, [&](pid_t child) {
    return std::ranges::count(own_children_, child) > 0 || ::waitpid(child, nullptr, WNOHANG) != 0;
  });
  return children;
}

void Orphans::await_workers(Seconds timeout) const {
  const Seconds deadline = now() + timeout;
  while (!std::ranges::all_of(running(), is_daemon) && now() < deadline) pause_briefly();
}

void Orphans::note_in(Run& run, Seconds run_time) const {
  const Seconds deadline = now() + daemon_exit_time;
  await_workers(std::clamp(run_time * negligible_share, worker_exit_time, daemon_exit_time));
  auto left = running();
  run.has_left_work = !std::ranges::all_of(left, is_daemon);
  for (; !run.has_left_work && !left.empty() && now() < deadline; left = running()) pause_briefly();
  for (const pid_t process : left) add_once(run.left_running, process_name(process));
}

}  // namespace perwatt
