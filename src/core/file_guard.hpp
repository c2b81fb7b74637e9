#pragma once

#include <string>

#include "core/file.hpp"

namespace perwatt {

/// Whether writing to `a` would replace `b`, through any link or spelling. Folders, pipes and
/// devices are never replaced.
[[nodiscard]] bool is_same_file(const Path& a, const Path& b);

/// Files that are only read share this purpose, so one may be named twice.
constexpr const char* an_input = "the input";

/// Reserves a file for one purpose of the running command, such as "--json", so that no output
/// replaces an input or another output. Throws InputError if another purpose has it.
/// The command line's files are claimed before a command runs; a command claims only those whose
/// names it finds elsewhere.
void claim_file(const Path& file, const std::string& purpose);

}  // namespace perwatt
