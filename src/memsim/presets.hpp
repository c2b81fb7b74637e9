#pragma once

#include <optional>
#include <string>
#include <vector>

#include "memsim/ini_file.hpp"

namespace perwatt::memsim {

/// The keys of a built-in device, by its name in any case.
[[nodiscard]] std::optional<IniFile> preset(std::string_view name);
[[nodiscard]] std::vector<std::string> preset_names();

}  // namespace perwatt::memsim
