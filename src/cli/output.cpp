#include "cli/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "measure/launchers.hpp"
#include "perwatt/errors.hpp"
#include "report/colour.hpp"

namespace perwatt::cli {
namespace {

/// A launcher gives its ranks a terminal even when its own output goes to a file.
std::string for_stream(int descriptor, const std::string& text) {
  static const bool is_rank = own_rank().has_value();
  return is_rank ? text : coloured_for(descriptor, text);
}

}  // namespace

void print(const std::string& text) {
  if (std::fputs(for_stream(STDOUT_FILENO, text).c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw Error("Cannot write to stdout: " + error_text(errno) + ".");
  }
}

void tell(const std::string& text) { std::fputs(for_stream(STDERR_FILENO, text).c_str(), stderr); }

void complain(const std::string& message) { tell("perwatt: " + message + "\n"); }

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

void ResultFile::write(const std::string& result) const {
  if (file_) file_->write(result);
  if (page_) write_report(*page_, html::report_of_text(result, path().value_or("")));
}

int exit_status_for(const std::exception& error) {
  return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
}

void attempt(Ending& ending, const std::function<void()>& step) {
  try {
    step();
  } catch (const std::exception& error) {
    complain(error.what());
    if (ending.exit_status == 0) ending.exit_status = exit_status_for(error);
  }
}

Path ResultFile::parts_folder(const Context& context, const std::string& key) {
  std::error_code absent;
  const bool is_file = context.json && !context.json->starts_with("/dev/std") &&
                       !is_other(status(Path{*context.json}, absent));
  return is_file ? Path{fmt::format("{}.parts-{}", *context.json, key)}
                 : state_path("measure", "parts-" + key);
}

bool ResultFile::default_to_state_folder(std::string_view command) {
  if (file_ || !whereabouts_.empty()) return false;
  try {
    file_.emplace(state_path(command, unique_stamp() + ".json"));
    whereabouts_ = fmt::format("The result is saved in {}\n", file_->path().string());
  } catch (const std::exception& error) {
    whereabouts_ = fmt::format("The result is not saved; use --json FILE. {}\n", error.what());
  }
  return true;
}

std::string ResultFile::whereabouts() const { return whereabouts_; }

}  // namespace perwatt::cli
