#include "sensors/powercap_zones.hpp"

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

}  // namespace perwatt::powercap
