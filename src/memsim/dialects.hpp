#pragma once

#include "memsim/settings.hpp"

// What the simulators' own files need before the model reads them.
namespace perwatt::memsim {

[[nodiscard]] bool is_dramsim2(const Settings& file);

/// Gives DRAMSim2's device and system keys the names of DRAMsim3's, with DRAMSim2's defaults.
void translate_dramsim2(Settings& file);

/// Adds DRAMsim3's value for each key that its own files leave out or empty.
void add_dramsim3_defaults(Settings& file);

}  // namespace perwatt::memsim
