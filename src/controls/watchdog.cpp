#include "controls/watchdog.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "controls/recovery.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

[[noreturn]] void watch(const Host& host, const Path& journal) {
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_SETMASK, &all, nullptr);
  ::setsid();
  ::prctl(PR_SET_NAME, "pw-watchdog");  // Out of the way of `pkill -9 perwatt`.
  ::closefrom(0);                       // Or it would hold the owner's lock, and the user's pipes.
  try {
    await_owner(journal);
    ::_exit(recover_dead_runs(host, JournalFolder{host}).failed.empty() ? 0 : 1);
  } catch (...) {
    ::_exit(1);  // The journal stays for `perwatt restore`.
  }
}

}  // namespace

Watchdog::Watchdog(const Host& host, const Path& journal) {
  int ends[2] = {-1, -1};
  process_ = ::pipe2(ends, O_CLOEXEC) == 0 ? ::fork() : -1;
  if (process_ == 0) watch(host, journal);
  const File ready{ends[0]};
  static_cast<void>(File{ends[1]});
  if (process_ < 0) throw Error("Cannot start the watchdog: " + error_text(errno) + ".");
  // The pipe closes once it has left our process group, where one kill would take us both.
  char nothing = 0;
  while (::read(ready.descriptor(), &nothing, 1) < 0 && errno == EINTR) {
  }
}

Watchdog::~Watchdog() {
  ::kill(process_, SIGKILL);
  ::waitpid(process_, nullptr, 0);
}

}  // namespace perwatt
