#include "cli/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <sstream>

#include "core/environment.hpp"
#include "core/user.hpp"
#include "job/allocation.hpp"
#include "job/controller.hpp"
#include "job/node_share.hpp"
#include "job/rank.hpp"
#include "measure/signals.hpp"
#include "perwatt/errors.hpp"
#include "report/colour.hpp"

namespace perwatt::cli {
namespace {

/// A launcher gives its ranks a terminal even when its own output goes to a file.
std::string for_stream(int descriptor, const std::string& text) {
  static const bool is_rank = own_rank().has_value();
  return is_rank ? text : coloured_for(descriptor, text);
}

/// The errno value of the first write to stdout that failed.
int stdout_error = 0;

/// A place in the user's state folder, keyed by batch job, step and restart.
Path state_path(std::string_view command, std::string_view suffix, bool names_step) {
  const Path folder = user_folder("XDG_STATE_HOME", ".local/state");
  const UsersFileRights as_user;
  std::error_code failure;
  create_directories(folder, failure);
  if (failure)
    throw Error(fmt::format("Cannot create {}: {}.", folder.string(), failure.message()));
  const Allocation& job = allocation();
  const auto step = names_step ? users_variable("SLURM_STEP_ID") : std::nullopt;
  std::string name{command};
  if (!job.id.empty()) name += "-job" + job.id;
  if (step) name += "-step" + *step;
  if (job.restarts > 0) name += fmt::format("-restart{}", job.restarts);
  return folder / fmt::format("{}-{}", replaced(name, "/", "_"), suffix);
}

/// A requeued job runs its script again, with the same names for its results. The earlier file
/// keeps its contents under a second name, unless it has been given that already.
void keep_earlier_attempt(const OutputFile& file) {
  if (allocation().restarts == 0 || file.is_stream()) return;
  Path kept = file.path();
  kept.replace_extension(fmt::format(".{}-before-restart{}{}", allocation().id,
                                     allocation().restarts, kept.extension().string()));
  const UsersFileRights as_user;
  std::error_code absent_or_kept;
  if (exists(file.path(), absent_or_kept) && !exists(kept, absent_or_kept))
    copy_file(file.path(), kept);
}

}  // namespace

void print(const std::string& text) {
  if (std::fputs(for_stream(STDOUT_FILENO, text).c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    if (stdout_error == 0) stdout_error = errno;
  }
}

ExitStatus with_stdout_failure(ExitStatus exit_status) {
  if (stdout_error == 0 || exit_status.code != 0) return exit_status;
  // A reader that has had enough, such as head, is no fault to speak of.
  if (stdout_error == EPIPE) return killed_by(SIGPIPE);
  complain("Cannot write to stdout: " + error_text(stdout_error) + ".");
  return {1};
}

void tell(const std::string& text) { std::fputs(for_stream(STDERR_FILENO, text).c_str(), stderr); }

void complain(const std::string& message) {
  std::istringstream lines{"perwatt: " + message};
  std::string text;
  for (std::string line; std::getline(lines, line);) text += printable(line) + "\n";
  tell(text);
}

std::string simulation_notice(const Host& host) { return simulation_notice(host.sysroot()); }

std::string simulation_notice(const std::optional<std::string>& sysroot) {
  if (!sysroot) return "";
  return fmt::format("Simulated: sensors and controls are stand-ins under PERWATT_SYSROOT={}.\n",
                     printable(*sysroot));
}

std::optional<std::string> sysroot_of(const RunSeries& series, const Host& host) {
  if (host.is_simulated()) return host.sysroot();
  for (const Run& run : series.runs) {
    if (run.sysroot) return run.sysroot;
  }
  return std::nullopt;
}

std::optional<std::string> sysroot_of(const Tuning& tuning, const Host& host) {
  if (host.is_simulated()) return host.sysroot();
  return tuning.sysroot;
}

void write_report(const OutputFile& file, const html::Report& report) {
  file.write(report.html);
  if (!html::draws_charts())
    tell("Warning: This perwatt was built without Chart.js, so the report has no charts.\n");
}

ResultFile::ResultFile(const Context& context) : host_(context.host) {
  if (context.json) file_.emplace(*context.json);
  if (context.html) page_.emplace(*context.html);
}

void ResultFile::keep_earlier_attempts() const {
  if (std::exchange(has_written_, true)) return;
  if (file_) keep_earlier_attempt(*file_);
  if (page_) keep_earlier_attempt(*page_);
}

Machine ResultFile::own_machine() const {
  Machine machine = describe_machine(with_node_share(host_, host_.job().rank_resources, false));
  if (const auto start = job_times().start) machine.job.started = start;
  return machine;
}

void ResultFile::write(const std::string& result) const {
  keep_earlier_attempts();
  if (file_) file_->write(result);
  if (page_) write_report(*page_, html::report_of_text(result, path().value_or("")));
}

int exit_status_for(const std::exception& error) {
  return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
}

void attempt(ExitStatus& exit_status, const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    complain(error.what());
    if (exit_status.code == 0) exit_status.code = exit_status_for(error);
  }
}

Path ResultFile::parts_folder(const Context& context, const std::string& key) {
  std::error_code absent;
  const bool is_file = context.json && !context.json->starts_with("/dev/std") &&
                       !is_other(status(Path{*context.json}, absent));
  return is_file ? Path{fmt::format("{}.parts-{}", *context.json, key)}
                 : state_path("measure", "parts-" + key, false);
}

bool ResultFile::default_to_state_folder(std::string_view command) {
  if (file_ || !whereabouts_.empty()) return false;
  try {
    file_.emplace(state_path(command, unique_stamp() + ".json", true));
    whereabouts_ = fmt::format("The result is saved in {}\n", file_->path().string());
  } catch (const std::exception& error) {
    whereabouts_ = fmt::format("The result is not saved; use --json FILE. {}\n", error.what());
  }
  return true;
}

std::string ResultFile::whereabouts() const { return whereabouts_; }

}  // namespace perwatt::cli
