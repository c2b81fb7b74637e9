#pragma once

#include <functional>
#include <string>
#include <vector>

#include "report/section.hpp"
#include "results/measurement.hpp"

namespace perwatt::cli {

/// Writes to stdout. If that fails, the command goes on, so that its result is still saved.
void print(const std::string& text);
/// How perwatt should end, given how the command did and whether all that it printed was written.
[[nodiscard]] ExitStatus with_stdout_failure(ExitStatus exit_status);

// These write to stderr, and ignore a failure.
void tell(const std::string& text);
void warn(const std::vector<std::string>& warnings);
void complain(const std::string& message);

/// Prints a section, and sends its warnings to stderr. Each basis is explained only the first time.
void show(report::Section section, bool with_details = false);

/// The line that starts simulated figures that are printed without their section.
[[nodiscard]] std::string simulation_notice(bool is_simulated);

/// Returns 2 for bad usage or input, and 1 otherwise.
[[nodiscard]] int exit_status_for(const std::exception& error);

/// Runs a step that must not keep the rest from happening. If it throws, that is reported, and
/// becomes the `exit_status` unless the command has failed already.
void attempt(ExitStatus& exit_status, const std::function<void()>& step);

}  // namespace perwatt::cli
