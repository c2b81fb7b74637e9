#include "cli/output.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <set>
#include <sstream>
#include <tuple>

#include "core/file.hpp"
#include "job/rank.hpp"
#include "measure/signals.hpp"
#include "perwatt/errors.hpp"
#include "report/report.hpp"
#include "report/terminal/progress.hpp"
#include "report/terminal/text.hpp"

namespace perwatt::cli {
namespace {

/// Colours errors, warnings and the outcomes of checks, if the stream is a terminal that wants it.
std::string for_stream(int descriptor, const std::string& text) {
  constexpr int red = 31, green = 32, yellow = 33;
  constexpr std::tuple<const char*, const char*, int> highlights[] = {
      {"\n", "perwatt:", red}, {"\n", "Warning:", yellow}, {"\n", "Simulated:", yellow},
      {" ", "PASSED", green},  {" ", "FAILED", red},       {" ", "FAILS", red}};
  // A launcher gives its ranks a terminal even when its own output goes to a file.
  if (own_rank() || !is_capable_terminal(descriptor) || environment_variable("NO_COLOR"))
    return text;
  std::string lines = "\n" + text;
  for (const auto& [before, word, colour] : highlights) {
    lines = replaced(lines, fmt::format("{}{}", before, word),
                     fmt::format("{}\x1b[1;{}m{}\x1b[0m", before, colour, word));
  }
  return lines.substr(1);
}

/// The errno value of the first write to stdout that failed.
int stdout_error = 0;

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

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) tell("Warning: " + printable(warning) + "\n");
}

void show(report::Section section, bool with_details) {
  static std::set<std::string> explained;
  for (report::Basis& basis : section.bases) {
    if (!explained.insert(basis.explanation).second) basis.explanation.clear();
  }
  print(report::to_text(section, with_details));
  warn(section.warnings);
}

std::string simulation_notice(bool is_simulated) {
  return is_simulated ? fmt::format("Simulated: {}\n", report::stand_ins_explanation) : "";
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

}  // namespace perwatt::cli
