#pragma once

#include "memsim/device.hpp"
#include "memsim/trace_result.hpp"

namespace perwatt::memsim {

DramActivity& operator+=(DramActivity& sum, const DramActivity& other);

/// The chips' energy, from their datasheet currents. Standby costs IDD3N while a rank has a row
/// open and IDD2N otherwise, and each command adds VDD · (its IDD − standby) · its duration. The
/// controller, the pins' drivers and termination, and power-down are left out.
[[nodiscard]] DramEnergy energy_of(const DramActivity& activity, const Device& device);

}  // namespace perwatt::memsim
