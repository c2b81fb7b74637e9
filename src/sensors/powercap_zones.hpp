#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/host.hpp"

namespace perwatt::powercap {

struct Zone {
  Path folder;
  /// Its own name: "package-0", "package-0-die-1", "core", "dram", "psys".
  std::string kind;
  /// With its parent's: "package-0/dram".
  std::string name;
  std::optional<long> package;
  /// From the second interface, which repeats the energy of the first and has limits of its own.
  bool is_mmio = false;
};

/// Every RAPL zone, the MMIO ones last.
[[nodiscard]] std::vector<Zone> zones(const Host& host);

}  // namespace perwatt::powercap
