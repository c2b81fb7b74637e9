#pragma once

#include <optional>
#include <string>
#include <vector>

#include "memsim/device.hpp"

namespace perwatt::memsim {

/// Loads a preset by its name, or else a file of DRAMsim3's or DRAMSim2's. The latter may come with
/// a `system` file. Each of `changes` is KEY=VALUE. Throws InputError for a key that is missing or
/// impossible, or a policy that is not modelled.
[[nodiscard]] Device load_device(const std::string& preset_or_file,
                                 const std::vector<std::string>& changes = {},
                                 const std::optional<std::string>& system = {});

}  // namespace perwatt::memsim
