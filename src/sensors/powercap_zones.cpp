#include "sensors/powercap_zones.hpp"

#include <cmath>

#include "core/packages.hpp"
#include "core/parse.hpp"
#include "core/text.hpp"

namespace perwatt::powercap {
namespace {

/// The numbers in a zone's folder name only tell the order of registration, so zones go by their
/// `name` files. A folder such as intel-rapl:0:1 is a child of intel-rapl:0.
Zone identify(const Path& folder) {
  const auto levels = split(folder.filename().string(), ':');
  const std::string kind = read_text(folder / "name").value_or(folder.filename());
  const std::string top =
      read_text(folder.parent_path() / (levels[0] + ":" + levels.at(1)) / "name").value_or(kind);
  const auto words = split(top, '-');
  const bool is_of_package = words.size() >= 2 && words[0] == "package";
  return {.folder = folder,
          .kind = kind,
          .name = levels.size() > 2 ? top + "/" + kind : kind,
          .package = is_of_package ? parse_integer(words[1]) : std::nullopt,
          .is_mmio = levels[0] != "intel-rapl"};
}

}  // namespace

std::vector<Zone> zones(const Host& host) {
  std::vector<Zone> found;
  for (const char* prefix : {"intel-rapl:", "intel-rapl-mmio:"}) {
    for (const Path& folder : list_folder(host.path("/sys/class/powercap"), prefix)) {
      found.push_back(identify(folder));
    }
  }
  return found;
}

// A zone's range is 2^32 of the unit that the kernel uses, and anyone may read it.
std::optional<Joules> corrected_dram_unit(const Host& host) {
  constexpr long sapphire_rapids = 0x8F;
  const auto cpu = cpu_model(host);
  if (!cpu || cpu->is_amd || cpu->family != 6 || cpu->model != sapphire_rapids) return std::nullopt;
  std::optional<Joules> package_unit;
  bool has_old_unit = false;
  for (const Zone& zone : zones(host)) {
    const auto range = read_integer(zone.folder / "max_energy_range_uj");
    if (!range) continue;
    const Joules unit{static_cast<double>(*range) * 1e-6 * 0x1p-32};
    if (zone.kind.starts_with("package-")) package_unit = unit;
    if (zone.kind == "dram") has_old_unit = std::abs(unit / old_dram_unit - 1) < 1e-3;
  }
  return has_old_unit ? package_unit : std::nullopt;
}

}  // namespace perwatt::powercap
