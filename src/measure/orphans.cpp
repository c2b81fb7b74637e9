#include "measure/orphans.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "core/process_tree.hpp"
#include "core/text.hpp"
#include "core/wait.hpp"

namespace perwatt {
namespace {

/// How long after the command a process may end and still be no part of its work. A daemon, such
/// as the one that Open MPI starts for a lone rank, first has to notice that its client is gone.
constexpr Seconds worker_exit_time{0.05};
constexpr Seconds daemon_exit_time{0.5};
constexpr double negligible_share = 0.01;
constexpr Seconds reap_period{0.002};

bool is_daemon(pid_t process) { return ::getsid(process) != ::getsid(0); }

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
  wait_until([&] { return std::ranges::all_of(running(), is_daemon); }, timeout, reap_period);
}

void Orphans::note_in(Run& run, Seconds run_time) const {
  const Seconds deadline = now() + daemon_exit_time;
  await_workers(std::clamp(run_time * negligible_share, worker_exit_time, daemon_exit_time));
  auto left = running();
  run.has_background_work = !std::ranges::all_of(left, is_daemon);
  if (!run.has_background_work && !left.empty()) {
    wait_until([&] { return running().empty(); }, deadline - now(), reap_period);
    left = running();
  }
  for (const pid_t process : left) add_once(run.left_running, process_name(process));
}

}  // namespace perwatt
