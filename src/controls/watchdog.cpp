#include "controls/watchdog.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "controls/cgroups.hpp"
#include "controls/cpufreq_policy.hpp"
#include "controls/node_lock.hpp"
#include "controls/recovery.hpp"

namespace perwatt {
namespace {

constexpr int replays = 3;
constexpr std::chrono::milliseconds watchdog_pause{200};

std::vector<SavedState> states_in(const Path& journal) {
  try {
    return read_journal(journal).saved;
  } catch (const Error&) {
    return {};
  }
}

/// Whether every device in the journal is a policy whose CPUs are offline.
bool waits_for_cpus(const Host& host, const Path& journal) {
  const auto states = states_in(journal);
  return !states.empty() && std::ranges::all_of(states, [&](const SavedState& state) {
    return cpufreq::is_offline(host, state.device);
  });
}

/// Returns true if the journal waits for an offline CPU, and false once it is gone or keeps
/// failing.
bool replay_now(const Host& host, const Path& journal, Undo what) {
  for (int replay = 0; replay < replays && exists(journal); ++replay) {
    if (waits_for_cpus(host, journal)) return true;
    std::this_thread::sleep_for(watchdog_pause * replay);
    std::ignore = recover(host, what);
  }
  return waits_for_cpus(host, journal);
}

/// An offline CPU keeps its limits, and would come back with ours. It may be back already.
void replay_as_cpus_return(const Host& host, const Path& journal) {
  do {
    while (waits_for_cpus(host, journal)) std::this_thread::sleep_for(watchdog_pause);
  } while (replay_now(host, journal, Undo::knobs_of_own_dead_runs));
}

/// Returns the journal's first states, once its owner is gone.
std::vector<SavedState> outlive_owner(const Path& journal) {
  const File file = File::open(journal, O_RDONLY);
  auto states = states_in(journal);
  ::dup2(STDERR_FILENO, STDOUT_FILENO);
  await_owner(file);
  return states;
}

}  // namespace

void watch_journal(const Host& host, const Path& journal) {
  ::prctl(PR_SET_NAME, "pw-watchdog");  // `pkill -9 perwatt` must not match it.
  // A batch system or a logout kills whatever is in the job's or the session's cgroup. But a site's
  // script may take its devices from that cgroup, so it must not run outside.
  const bool is_cleanup = Journal{.saved = states_in(journal)}.is_cleanup();
  if (!is_cleanup && ::geteuid() == 0 && !host.is_simulated()) std::ignore = leave_jobs_cgroups();
  auto remembered = outlive_owner(journal);
  if (!exists(journal.parent_path())) {
    // A logout has removed the runtime folder.
    const NodeLock lock{host};
    std::ignore = restore_devices(host, remembered);
    return;
  }
  const Undo what = is_cleanup ? Undo::dead_runs : Undo::knobs_of_own_dead_runs;
  if (!replay_now(host, journal, what) || ::fork() != 0) return;
  ::dup2(STDERR_FILENO, STDIN_FILENO);  // The other devices are free again.
  std::ignore = ::chdir("/");
  replay_as_cpus_return(host, journal);
}

}  // namespace perwatt
