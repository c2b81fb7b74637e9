#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "cli/command.hpp"
#include "cli/output.hpp"
#include "core/environment.hpp"
#include "measure/signals.hpp"

namespace {

/// If a standard stream is closed, the next file opened would get its number, and our messages.
void reserve_standard_descriptors() {
  int descriptor = 0;
  while ((descriptor = ::open("/dev/null", O_RDWR | O_CLOEXEC)) >= 0 &&
         descriptor <= STDERR_FILENO) {
  }
  ::close(descriptor);
}

/// A handler, unlike ignoring the signal, is not inherited by the programs that perwatt starts.
void survive_broken_pipes() {
  if (std::signal(SIGPIPE, [](int) {}) == SIG_IGN) std::signal(SIGPIPE, SIG_IGN);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace perwatt;
  reserve_standard_descriptors();
  survive_broken_pipes();
  try {
    adopt_users_limits();
    std::vector<std::string> words{argv + 1, argv + argc};
    if (Path{argv[0]}.filename() == "xhpl")
      words.insert(words.begin(), {"linpack", "--hpl-dat", "HPL.dat"});
    exit_like(cli::with_stdout_failure(cli::dispatch(words)));
  } catch (const cli::UsageError& error) {
    // A launcher kills every rank when one fails, so the others wait while the first explains.
    if (cli::is_later_rank()) {
      ::sleep(2);
    } else {
      cli::complain(error.what());
    }
    return cli::exit_status_for(error);
  } catch (const std::exception& error) {
    cli::complain(error.what());
    return cli::exit_status_for(error);
  }
}
