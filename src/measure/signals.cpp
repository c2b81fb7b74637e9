#include "measure/signals.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace perwatt {

Signals::Signals() {
  std::vector signals{SIGINT,  SIGTERM,   SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM,  SIGXCPU,
                      SIGABRT, SIGVTALRM, SIGIO,  SIGPWR,  SIGPROF, SIGURG,  SIGWINCH, SIGCONT};
  for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) signals.push_back(signal);
  ::sigemptyset(&held_);
  for (const int signal : signals) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) ::sigaddset(&held_, signal);  // nohup ignores SIGHUP.
  }
  // While SIGCHLD is ignored, the exit status of a child is lost.
  ignored_children_ = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  ::sigaddset(&held_, SIGCHLD);
  sigset_t blocked = held_;
  ::sigaddset(&blocked, SIGPIPE);
  ::sigaddset(&blocked, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &blocked, &original_mask_);
}

std::optional<siginfo_t> Signals::next(Seconds timeout) {
  const auto nanoseconds = static_cast<long>(std::max(timeout.value, 0.0) * 1e9);
  const timespec wait{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  siginfo_t info{};
  const int signal = ::sigtimedwait(&held_, &info, &wait);
  if (signal < 0) return std::nullopt;
  const bool is_stop =
      signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
  if (is_stop && !interruption_) interruption_ = signal;
  return info;
}

std::optional<int> Signals::interruption() {
  while (next({})) {
  }
  return interruption_;
}

void exit_like(ExitStatus exit_status) {
  std::fflush(nullptr);
  if (exit_status.signal) {
    ::prctl(PR_SET_DUMPABLE, 0);  // Our core dump would overwrite the command's.
    std::signal(*exit_status.signal, SIG_DFL);
    sigset_t one;
    ::sigemptyset(&one);
    ::sigaddset(&one, *exit_status.signal);
    ::pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
    std::raise(*exit_status.signal);
  }
  std::exit(exit_status.code);
}

}  // namespace perwatt
