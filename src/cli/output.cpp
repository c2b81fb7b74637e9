#include "cli/output.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>

#include "perwatt/errors.hpp"

namespace perwatt::cli {

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw Error("Cannot write to stdout: " + error_text(errno) + ".");
  }
}

void tell(const std::string& text) { std::fputs(text.c_str(), stderr); }

void complain(const std::string& message) { tell("perwatt: " + message + "\n"); }

std::string simulation_notice(const Host& host) {
  if (!host.is_simulated()) return "";
  return fmt::format("Simulated: sensors and controls are stand-ins under PERWATT_SYSROOT={}.\n",
                     host.sysroot()->string());
}

ResultFile::ResultFile(const Context& context) : host_(context.host) {
  if (context.json) file_.emplace(*context.json);
}

void ResultFile::default_to_state_folder(std::string_view command) {
  if (file_) return;
  try {
    file_.emplace(state_file(command));
    whereabouts_ = fmt::format("The result is saved in {}\n", file_->path().string());
  } catch (const std::exception& error) {
    whereabouts_ = fmt::format("The result is not saved; use --json FILE. {}\n", error.what());
  }
}

std::string ResultFile::whereabouts() const { return whereabouts_; }

}  // namespace perwatt::cli
