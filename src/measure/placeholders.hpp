#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controls/site_commands.hpp"
#include "core/process.hpp"
#include "results/setting.hpp"

namespace perwatt {

// Each {name} is replaced in one pass, so that braces within a value stay as they are. ${name} is
// the shell's, and stays too.

/// Fills in a command's words. A value with spaces in it is not split into several words.
[[nodiscard]] std::vector<std::string> fill_in(std::vector<std::string> words,
                                               const Setting& setting);

/// Values are quoted to suit their place, so that the shell takes them as text.
[[nodiscard]] SiteCommands fill_in(SiteCommands commands, const Setting& setting);

[[nodiscard]] bool has_placeholder(const std::vector<std::string>& texts, const std::string& name);

/// The command with its placeholders filled in, and OMP_NUM_THREADS.
[[nodiscard]] Launch launch_at(const std::vector<std::string>& command, const Setting& setting);

}  // namespace perwatt
