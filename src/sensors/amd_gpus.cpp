#include "sensors/amd_gpus.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/parse.hpp"
#include "core/text.hpp"

namespace perwatt::amdgpu {
namespace {

constexpr std::string_view mi300a = "1002:74A0";

/// PCI addresses in the compute driver's order.
std::vector<std::string> compute_order(const Host& host) {
  std::vector<std::string> addresses;
  for (const Path& node : list_folder(host.path("/sys/class/kfd/kfd/topology/nodes"), "")) {
    const auto property = [&](const char* key) {
      return parse_integer(read_field(node / "properties", key).value_or("")).value_or(0);
    };
    const auto location = property("location_id ");
    addresses.push_back(fmt::format("{:04x}:{:02x}:{:02x}.{}", property("domain "), location >> 8,
                                    location >> 3 & 31, location & 7));
  }
  return addresses;
}

/// Keeps those of `list` that a variable names, by place or by UUID, in its order.
std::vector<Gpu*> select(const std::vector<Gpu*>& list, const std::string& variable) {
  std::vector<Gpu*> chosen;
  for (const std::string& entry : split(variable, ',')) {
    const auto number = parse_integer(entry);
    const auto match = std::ranges::find_if(list, [&](Gpu* const& gpu) {
      const auto uuid = "GPU-" + read_text(gpu->device / "unique_id").value_or("?");
      return number ? &gpu - list.data() == *number : uuid.starts_with(entry);
    });
    if (match == list.end()) break;
    chosen.push_back(*match);
  }
  return chosen;
}

bool may_open(const Host& host, const Gpu& gpu, const Allotment& rank) {
  const auto nodes = list_folder(gpu.device / "drm", "renderD");
  return host.is_simulated() || nodes.empty() ||
         rank.gpu_files.contains("/dev/dri" / nodes[0].filename());
}

/// Each layer numbers what the one before it leaves: the cgroup, ROCr, then HIP.
void apply_visibility(const Host& host, std::vector<Gpu>& all) {
  for (Gpu& gpu : all) gpu.is_visible = false;
  for (const Allotment& rank : host.job().allotments) {
    std::vector<Gpu*> list;
    for (Gpu& gpu : all) {
      if (may_open(host, gpu, rank)) list.push_back(&gpu);
    }
    const auto& variables = rank.gpu_variables;
    if (variables.contains("ROCR_VISIBLE_DEVICES"))
      list = select(list, variables.at("ROCR_VISIBLE_DEVICES"));
    if (variables.contains("HIP_VISIBLE_DEVICES")) {
      list = select(list, variables.at("HIP_VISIBLE_DEVICES"));
    } else if (variables.contains("CUDA_VISIBLE_DEVICES") &&
               !variables.contains("ROCR_VISIBLE_DEVICES")) {
      // HIP honours this too. Slurm sets it beside ROCr's, to the same devices.
      list = select(list, variables.at("CUDA_VISIBLE_DEVICES"));
    }
    for (Gpu* gpu : list) gpu->is_visible = true;
  }
}

}  // namespace

std::vector<Gpu> gpus(const Host& host) {
  std::vector<Gpu> found;
  for (const Path& card : list_folder(host.path("/sys/class/drm"), "card")) {
    const Path device = card / "device";
    const auto address = read_field(device / "uevent", "PCI_SLOT_NAME=");
    const auto chips = list_folder(device / "hwmon", "hwmon");
    if (read_field(device / "uevent", "DRIVER=") != "amdgpu" || !address || chips.empty()) continue;
    const auto id = read_field(device / "uevent", "PCI_ID=").value_or("");
    // Only an APU has a north bridge voltage.
    found.push_back({"", *address, id, device, chips[0],
                     read_text(chips[0] / "in1_label") == "vddnb" || id == mi300a});
  }
  if (found.empty()) return found;
  const auto order = compute_order(host);
  std::ranges::sort(found, {}, [&](const Gpu& gpu) {
    return std::pair{std::ranges::find(order, gpu.pci_address) - order.begin(), gpu.pci_address};
  });
  for (std::size_t i = 0; i < found.size(); ++i) found[i].name = fmt::format("amdgpu-{}", i);
  apply_visibility(host, found);
  return found;
}

Gpu gpu_at(const Host& host, const std::string& pci_address) {
  for (const Gpu& gpu : gpus(host)) {
    if (gpu.pci_address == pci_address) return gpu;
  }
  throw Error(fmt::format("There is no AMD GPU at {}.", pci_address));
}

}  // namespace perwatt::amdgpu
