#include "sensors/hsmp_chips.hpp"

#include "core/parse.hpp"

namespace perwatt {

// The platform driver registers the sockets in order. The ACPI driver probes them one by one, and
// takes each one's number from a UID such as "ID01".
std::map<long, Path> hsmp_chips(const Host& host) {
  std::map<long, Path> chips;
  for (const Path& chip : list_folder(host.path("/sys/class/hwmon"), "hwmon")) {
    if (read_text(chip / "name") != hsmp_chip_name) continue;
    const auto number = read_field(chip / "device/firmware_node/uid", "ID");
    chips.emplace(parse_integer(number.value_or("")).value_or(std::ssize(chips)), chip);
  }
  return chips;
}

}  // namespace perwatt
