#include "measure/signals.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace perwatt {

Signals::Signals() {
  ::sigemptyset(&held_);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU}) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) ::sigaddset(&held_, signal);  // As under nohup.
  }
  std::signal(SIGCHLD, SIG_DFL);  // If it were ignored, the exit status would be lost.
  ::sigaddset(&held_, SIGCHLD);
  sigset_t blocked = held_;
  ::sigaddset(&blocked, SIGPIPE);
  ::sigaddset(&blocked, SIGXFSZ);
  ::pthread_sigmask(SIG_BLOCK, &blocked, &original_mask_);
}

void Signals::note(int signal) {
  const bool is_stop =
      signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
  if (is_stop && !interruption_) interruption_ = signal;
}

std::optional<Ending> Signals::wait_for(pid_t child, std::optional<Seconds> deadline) {
  int status = 0;
  while (::waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info{};
    if (deadline && now() > *deadline) return std::nullopt;
    const timespec tick{.tv_nsec = 250'000'000};
    const int signal = ::sigtimedwait(&held_, &info, deadline ? &tick : nullptr);
    if (signal < 0 || signal == SIGCHLD) continue;
    note(signal);
    // The terminal has sent its Ctrl-C to the child too, and many programs give up on a second.
    const bool is_from_keyboard =
        info.si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
    if (!is_from_keyboard || ::getpgid(child) != ::getpgrp()) ::kill(child, signal);
  }
  return WIFSIGNALED(status) ? killed_by(WTERMSIG(status)) : Ending{WEXITSTATUS(status)};
}

std::optional<int> Signals::interruption() {
  const timespec at_once{};
  for (int signal = 0; (signal = ::sigtimedwait(&held_, nullptr, &at_once)) > 0;) note(signal);
  return interruption_;
}

void exit_like(Ending ending) {
  std::fflush(nullptr);
  if (ending.signal) {
    ::prctl(PR_SET_DUMPABLE, 0);  // Our core dump would overwrite the command's.
    std::signal(*ending.signal, SIG_DFL);
    sigset_t one;
    ::sigemptyset(&one);
    ::sigaddset(&one, *ending.signal);
    ::pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
    std::raise(*ending.signal);
  }
  std::exit(ending.exit_status);
}

}  // namespace perwatt
