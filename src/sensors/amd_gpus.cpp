#include "sensors/amd_gpus.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/packages.hpp"
#include "core/parse.hpp"
#include "sensors/rocm_devices.hpp"

namespace perwatt::amdgpu {
namespace {

constexpr std::string_view mi300a = "1002:74A0";
constexpr std::pair<std::string_view, Family> family_by_id_prefix[] = {
    {"1002:740", Family::mi200}, {"1002:7410", Family::mi200}, {"1002:74A", Family::mi300},
    {"1002:74B", Family::mi300}, {"1002:75A", Family::mi300},  {"1002:75B", Family::mi300}};

Family family_of(const std::string& pci_id) {
  for (const auto& [prefix, family] : family_by_id_prefix) {
    if (pci_id.starts_with(prefix)) return family;
  }
  return Family::radeon;
}

std::vector<Gpu> cards(const Host& host) {
  std::vector<Gpu> found;
  for (const Path& card : list_folder(host.path("/sys/class/drm"), "card")) {
    const Path device = card / "device";
    const auto address = read_field(device / "uevent", "PCI_SLOT_NAME=");
    const auto chips = list_folder(device / "hwmon", "hwmon");
    if (read_field(device / "uevent", "DRIVER=") != "amdgpu" || !address || chips.empty()) continue;
    const auto id = read_field(device / "uevent", "PCI_ID=").value_or("");
    found.push_back({.pci_address = *address,
                     .pci_id = id,
                     .device = device,
                     .hwmon = chips[0],
                     .family = family_of(id)});
  }
  std::ranges::sort(found, {}, &Gpu::pci_address);
  for (std::size_t i = 0; i < found.size(); ++i) found[i].name = fmt::format("amdgpu-{}", i);
  return found;
}

/// Apart from the MI300A, an APU is known by its north bridge voltage.
void place_apus(const Host& host, std::vector<Gpu>& all) {
  long earlier_apus = 0;
  for (Gpu& gpu : all) {
    if (gpu.pci_id != mi300a && read_text(gpu.hwmon / "in1_label") != "vddnb") continue;
    gpu.package = package_of_device(host, gpu.device).value_or(earlier_apus);
    ++earlier_apus;
  }
}

/// The dies of an MI250 are neighbours on the bus, and only one of them reports power.
void pair_dies(std::vector<Gpu>& all) {
  const auto is_die = [](const Gpu& gpu) {
    return gpu.pci_id == "1002:7408" || gpu.pci_id == "1002:740C";
  };
  const auto has_power = [](const Gpu& gpu) {
    return read_integer(gpu.hwmon / "power1_average") > 0 ||
           read_integer(gpu.hwmon / "power1_input") > 0;
  };
  const bool has_every_die = std::ranges::count_if(all, is_die) % 2 == 0;
  for (std::size_t i = 1; i < all.size(); ++i) {
    Gpu& before = all[i - 1];
    Gpu& gpu = all[i];
    if (!is_die(before) || !is_die(gpu) || before.other_die) continue;
    const bool is_first = has_power(gpu);
    if (has_power(before) == is_first) {
      // A card whose meter has failed must not be paired with the next card.
      if (has_every_die) ++i;
      continue;
    }
    before.other_die = i;
    gpu.other_die = i - 1;
    before.is_second_die = is_first;
    gpu.is_second_die = !is_first;
  }
}

}  // namespace

std::vector<Gpu> gpus(const Host& host) {
  std::vector<Gpu> found = cards(host);
  if (found.empty()) return found;
  place_apus(host, found);
  pair_dies(found);
  mark_visible(host, found);
  return found;
}

Share share_of_card(const Gpu& gpu, const std::vector<Gpu>& all) {
  const Gpu& other = gpu.other_die ? all[*gpu.other_die] : gpu;
  if (!gpu.is_visible && !other.is_visible) return Share::none;
  return gpu.is_visible && other.is_visible && !gpu.is_shared ? Share::all : Share::some;
}

bool has_mi300a(const Host& host) {
  return std::ranges::any_of(cards(host), [](const Gpu& gpu) { return gpu.pci_id == mi300a; });
}

Gpu gpu_at(const Host& host, const std::string& pci_address) {
  for (const Gpu& gpu : cards(host)) {
    if (gpu.pci_address == pci_address) return gpu;
  }
  throw Error(fmt::format("There is no AMD GPU at {}.", pci_address));
}

}  // namespace perwatt::amdgpu
