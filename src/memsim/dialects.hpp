#pragma once

#include "memsim/ini_file.hpp"

// These turn the files of DRAMsim3 and DRAMSim2 into the keys that the model reads.
namespace perwatt::memsim {

[[nodiscard]] bool is_dramsim2(const IniFile& file);

/// Gives DRAMSim2's device and system keys the names of DRAMsim3's, with DRAMSim2's defaults.
void translate_dramsim2(IniFile& file);

/// Adds DRAMsim3's value for each key that its own files leave out or empty.
void add_dramsim3_defaults(IniFile& file);

}  // namespace perwatt::memsim
