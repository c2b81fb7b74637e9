#pragma once

#include <string>
#include <vector>

#include "core/host.hpp"

namespace perwatt::amdgpu {

struct Gpu {
  std::string name;
  /// It outlasts a renumbering of the cards.
  std::string pci_address;
  std::string pci_id;
  Path device;
  Path hwmon;
  /// Part of a CPU package, whose power it reports.
  bool is_apu = false;
  bool is_visible = true;
};

/// In the order in which ROCm numbers them.
[[nodiscard]] std::vector<Gpu> gpus(const Host& host);

/// Throws Error if it is gone.
[[nodiscard]] Gpu gpu_at(const Host& host, const std::string& pci_address);

}  // namespace perwatt::amdgpu
