#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/host.hpp"
#include "core/units.hpp"

namespace perwatt::powercap {

struct Zone {
  Path folder;
  /// Its own name: "package-0", "package-0-die-1", "core", "dram", "psys".
  std::string kind;
  /// The name with its parent's before it, as in "package-0/dram".
  std::string name;
  std::optional<long> package;
  /// The MMIO interface repeats the energy of the MSR one, and has limits of its own.
  bool is_mmio = false;
};

/// Every RAPL zone, the MMIO ones last.
[[nodiscard]] std::vector<Zone> zones(const Host& host);

constexpr Joules old_dram_unit{15.3e-6};

/// Kernels from before late 2022 scale the DRAM counter of Sapphire Rapids by the unit of older
/// servers, and so report a quarter of its energy. On such a kernel, this is the right unit.
[[nodiscard]] std::optional<Joules> corrected_dram_unit(const Host& host);

}  // namespace perwatt::powercap
