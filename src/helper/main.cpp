// perwatt-helper sets knobs as root for a perwatt that runs as an ordinary user. It is meant to be
// named in sudoers, so it takes nothing from its caller but requests, which it checks.

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "controls/watchdog.hpp"
#include "core/parse.hpp"
#include "core/text.hpp"
#include "helper/server.hpp"

namespace perwatt::helper {
namespace {

constexpr rlim_t enough_files = 1024;

/// Drops all that a process inherits and that could steer it, or cut it short before it restores.
void start_afresh() {
  ::clearenv();
  ::setenv("PATH", "/usr/sbin:/usr/bin:/sbin:/bin", 1);
  ::umask(022);
  if (::chdir("/") != 0) throw Error("Cannot leave the caller's folder.");
  const rlimit unlimited{RLIM_INFINITY, RLIM_INFINITY};
  for (const auto resource : {RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_AS, RLIMIT_NPROC})
    ::setrlimit(resource, &unlimited);
  const rlimit files{enough_files, enough_files};
  ::setrlimit(RLIMIT_NOFILE, &files);
  ::signal(SIGCHLD, SIG_DFL);
  sigset_t all;
  ::sigfillset(&all);
  ::sigprocmask(SIG_BLOCK, &all, nullptr);
}

void run(const std::vector<std::string>& words) {
  // sudo sets this itself. It serves only to confirm what the kernel says of the caller.
  const auto sudo_user = parse_integer(environment_variable("SUDO_UID").value_or(""));
  start_afresh();
  const Host host{std::nullopt, false};
  // A Lease starts its own program again as the watchdog. No caller may, since it names a file.
  if (!sudo_user && words.size() == 3 && words[0] == "restore" && words[1] == "--watch")
    return watch_journal(host, words[2]);
  const auto caller = words.empty() && sudo_user && ::geteuid() == 0
                          ? caller_on(STDIN_FILENO, static_cast<uid_t>(*sudo_user))
                          : std::nullopt;
  if (!caller) throw Error("Only perwatt starts this program, through sudo and with no argument.");
  serve(host, *caller, Connection{File{STDIN_FILENO}});
}

}  // namespace
}  // namespace perwatt::helper

int main(int argc, char** argv) try {
  perwatt::helper::run({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "perwatt-helper: {}\n", error.what());
  return 1;
}
