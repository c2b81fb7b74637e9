#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/host.hpp"

namespace perwatt::amdgpu {

/// The Instinct generations each have their own rules for clocks. `mi300` includes the MI350.
enum class Family { radeon, mi200, mi300 };

/// One PCI device: a card, an APU, or one die of an MI250.
struct Gpu {
  std::string name;
  /// Unlike the card's number, this stays the same when the driver reloads.
  std::string pci_address;
  std::string pci_id;
  Path device;
  Path hwmon;
  Family family = Family::radeon;
  /// For an APU, the CPU package that it is part of and whose power it reports.
  std::optional<long> package;
  /// The job has it, or one of its partitions.
  bool is_visible = false;
  /// It is cut into partitions, and the job lacks some.
  bool is_shared = false;
  /// On an MI250, the place in the list of the card's other die.
  std::optional<std::size_t> other_die;
  /// The first die of an MI250 has the power reading and the cap of the whole card.
  bool is_second_die = false;
};

/// All of the node's AMD GPUs, in the order of their PCI addresses, which no cgroup changes.
[[nodiscard]] std::vector<Gpu> gpus(const Host& host);

/// How much of a GPU's card the job has, counting both dies and all partitions.
enum class Share { none, some, all };
[[nodiscard]] Share share_of_card(const Gpu& gpu, const std::vector<Gpu>& all);

/// Whether the node's CPU packages are MI300As, each of which also holds a GPU and the memory.
[[nodiscard]] bool has_mi300a(const Host& host);

/// Throws Error if there is no GPU at that address.
[[nodiscard]] Gpu gpu_at(const Host& host, const std::string& pci_address);

}  // namespace perwatt::amdgpu
