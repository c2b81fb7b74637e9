#include "commands/suite/subcommand.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <cstring>
#include <thread>

#include "core/process.hpp"
#include "core/wait.hpp"
#include "job/controller.hpp"
#include "job/rank.hpp"

namespace perwatt {
namespace {

Path make_scratch_folder() {
  const UsersFileRights as_user;
  std::string name = std::filesystem::temp_directory_path() / "perwatt-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr)
    throw Error(fmt::format("Cannot make {}: {}.", name, error_text(errno)));
  return name;
}

}  // namespace

void pause_unless_interrupted(Signals& signals) {
  std::this_thread::sleep_for(std::chrono::milliseconds{20});
  if (const auto signal = signals.interruption()) throw Interrupted{*signal};
}

Subcommand::Subcommand(std::vector<std::string> words, Variables variables, Seconds timeout)
    : folder_(make_scratch_folder()), deadline_(now() + timeout) {
  File nothing = File::open("/dev/null", O_RDWR), errors;
  {
    const UsersFileRights as_user;
    errors = File::open(folder_ / "errors", O_WRONLY | O_CREAT);
  }
  words.insert(words.begin(), own_program());
  words.insert(words.end(), {"--json", folder_ / "result.json"});
  variables.merge(variables_of_no_rank());
  // This spares each workload a question to the batch system.
  if (const auto start = job_times().start)
    variables.emplace("SLURM_JOB_START_TIME", fmt::format("{:.0f}", start->value));
  // It keeps this process's rights, since it reads the sensors.
  const Started started = start_process({.command = std::move(words),
                                         .environment = std::move(variables),
                                         .user = std::nullopt,
                                         .input = nothing.descriptor(),
                                         .output = nothing.descriptor(),
                                         .errors = errors.descriptor(),
                                         .dies_with_thread = true});
  process_ = started.error == 0 ? started.process : -1;
  if (started.error != 0)
    failure_ = fmt::format("It did not start: {}.", error_text(started.error));
}

Subcommand::~Subcommand() {
  if (process_ > 0) {
    ::kill(process_, SIGKILL);
    // One that is stuck in a driver must not hold up the rest.
    wait_until([&] { return ::waitpid(process_, nullptr, WNOHANG) != 0; }, {5}, {0.002});
  }
  const UsersFileRights as_user;
  std::error_code ignored;
  remove_all(folder_, ignored);
}

bool Subcommand::has_ended() {
  if (process_ < 0) return true;
  if (int status = 0; ::waitpid(process_, &status, WNOHANG) != 0) {
    process_ = -1;
    conclude(status);
    return true;
  }
  if (now() > deadline_) failure_ = "It hung.";
  return now() > deadline_;
}

void Subcommand::conclude(int status) try {
  if (WIFSIGNALED(status)) throw Error(fmt::format("It died: {}.", ::strsignal(WTERMSIG(status))));
  if (status == 0) {
    read_result(folder_ / "result.json", "result", [&](const Json& all) { result_ = all; });
    return;
  }
  const UsersFileRights as_user;
  // Warnings and a meter command's own output are there too, and a message may name perwatt.
  constexpr std::string_view prefix = "perwatt: ";
  failure_ = fmt::format("It ended with status {}.", WEXITSTATUS(status));
  for (const std::string& line : split(read_text(folder_ / "errors").value_or(""), '\n')) {
    if (line.starts_with(prefix)) failure_ = line.substr(prefix.size());
  }
} catch (const Error& error) {
  failure_ = error.what();
}

}  // namespace perwatt
