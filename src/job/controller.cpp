#include "job/controller.hpp"

#include <fcntl.h>
#include <poll.h>

#include <vector>

#include "core/environment.hpp"
#include "core/parse.hpp"
#include "core/process.hpp"
#include "core/text.hpp"
#include "job/allocation.hpp"

namespace perwatt {
namespace {

constexpr int answer_timeout_ms = 3000;

/// Returns what a command prints, or nothing if it times out. The output must fit into a pipe.
std::string ask(std::vector<std::string> command) {
  const File nothing = File::open("/dev/null", O_RDWR);
  auto [answer, output] = make_pipe();
  const Started started = start_process({.command = std::move(command),
                                         .environment = {{"SLURM_TIME_FORMAT", "%s"}},
                                         .input = nothing.descriptor(),
                                         .output = output.descriptor(),
                                         .errors = nothing.descriptor(),
                                         .is_detached = true});
  if (started.error != 0) return "";
  output = {};
  pollfd hang_up{answer.descriptor()};
  const bool has_ended = ::poll(&hang_up, 1, answer_timeout_ms) > 0;
  if (!has_ended) ::kill(-started.process, SIGKILL);
  await_process(started.process);
  return has_ended ? drain(answer) : "";
}

/// Takes a value from a line of NAME=VALUE words, as scontrol prints them.
std::string field_of(const std::string& record, const std::string& name) {
  const auto start = record.rfind(" " + name + "=");
  if (start == std::string::npos) return "";
  const std::string rest = record.substr(start + name.size() + 2);
  return rest.substr(0, rest.find_first_of(" \n"));
}

std::optional<Seconds> time_in(const std::string& text) {
  const auto seconds = parse_number(text);
  return seconds > 0 ? std::optional{Seconds{*seconds}} : std::nullopt;
}

JobTimes find_job_times() {
  const Allocation& job = allocation();
  JobTimes times{time_in(users_variable("SLURM_JOB_START_TIME").value_or("")),
                 time_in(users_variable("SLURM_JOB_END_TIME").value_or(""))};
  // Slurm sets those variables from release 23.02 on.
  if (job.scheduler == "slurm" && !times.start && !times.end && parse_integer(job.id)) {
    // The number of an array's last task is also that of the whole array.
    const auto rows =
        split(ask({"squeue", "--noheader", "--jobs", job.id, "-o", "%A %S %e %l"}), '\n');
    for (const std::string& row : rows) {
      const auto words = split(row, ' ');
      if (words.size() != 4 || words[0] != job.id) continue;
      times = {time_in(words[1]), time_in(words[2]), words[3] == "UNLIMITED"};
    }
  } else if (job.scheduler == "flux") {
    const auto left = time_in(ask({"flux", "job", "timeleft"}));
    if (left) times.end = read_clock(CLOCK_REALTIME) + *left;
  }
  return times;
}

}  // namespace

const JobTimes& job_times() {
  static const JobTimes times = find_job_times();
  return times;
}

std::optional<long> allocatable_cpus(const std::string& node) {
  static const auto count =
      parse_integer(field_of(ask({"scontrol", "--oneliner", "show", "node", node}), "CPUEfctv"));
  return count;
}

}  // namespace perwatt
