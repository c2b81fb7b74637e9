#include <fmt/format.h>

#include <algorithm>
#include <cerrno>

#include "core/parse.hpp"
#include "core/registry.hpp"
#include "sensors/hsmp_chips.hpp"
#include "sensors/sensor.hpp"

namespace perwatt {
namespace {

/// A channel of this chip whose label has this prefix meters this part. The socket's number
/// follows.
struct ChannelRule {
  std::string_view chip;
  std::string_view label;
  Part part;
  const char* name;
};

constexpr ChannelRule rules[] = {
    {"power_meter", "Module Power Socket ", Part::module, "module-{}"},
    {"power_meter", "Grace Power Socket ", Part::package, "grace-{}"},
    {"power_meter", "CPU Power Socket ", Part::cores, "grace-{}/cpu"},
    {"power_meter", "SysIO Power Socket ", Part::cores, "grace-{}/sysio"},
    {"amd_energy", "Esocket", Part::package, "hwmon/package-{}"},
};

struct Channel {
  std::string chip;
  std::string label;
  Path file;
  Seconds period;
};

std::vector<Channel> channels_of(const Path& folder, const std::string& chip) {
  std::vector<Channel> channels;
  for (const Path& file : list_folder(folder, "")) {
    const std::string name = file.filename();
    const std::string stem = name.substr(0, name.find('_'));
    const bool is_average = name == stem + "_average" && !exists(folder / (stem + "_input"));
    if ((name != stem + "_input" && !is_average) ||
        !(stem.starts_with("power") || stem.starts_with("energy")))
      continue;
    const auto label =
        read_text(folder / (stem + (chip == "power_meter" ? "_oem_info" : "_label")));
    // ACPI's driver shows 0 if the firmware does not say.
    auto milliseconds = read_integer(folder / (stem + "_average_interval")).value_or(0);
    if (milliseconds <= 0) milliseconds = is_average ? 1000 : 100;
    channels.push_back({chip,
                        label.value_or(stem),
                        file,
                        {std::max(static_cast<double>(milliseconds) / 1000, 0.01)}});
  }
  return channels;
}

std::optional<SensorInfo> identify(const Channel& channel, const ProbeContext& context,
                                   int number) {
  for (const ChannelRule& rule : rules) {
    if (channel.chip != rule.chip || !channel.label.starts_with(rule.label)) continue;
    const long socket = parse_integer(channel.label.substr(rule.label.size())).value_or(0);
    SensorInfo info =
        context.on_package(fmt::format(fmt::runtime(rule.name), socket), rule.part, socket);
    info.update_period = channel.period;
    return info;
  }
  if (channel.chip == "amd_energy") return std::nullopt;  // These are single cores.
  if (channel.chip == "power_meter") {
    return context.on_node(number == 0 ? "acpi" : fmt::format("acpi-{}", number), Part::node,
                           channel.period);
  }
  // Where a power supply's or a board's sensor sits, only its maker knows.
  return context.on_node(fmt::format("{}-{}/{}", channel.chip, number, channel.label),
                         Part::unknown, channel.period);
}

void add_channel(const Channel& channel, const SensorInfo& info, SensorSet& found) {
  // Errors such as ENODATA are transient, but a lack of permission is not.
  if (!read_text(channel.file) && errno == EACCES) {
    const Unavailable why{
        fmt::format("Permission denied: only root may read {}.", channel.file.string()),
        fmt::format("An administrator can allow it with: sudo chmod a+r {}", channel.file.string()),
        {{fmt::format("/sys/class/hwmon/hwmon*/{}{}",
                      channel.file.parent_path().filename() == "device" ? "device/" : "",
                      channel.file.filename().string()),
          "0440"}}};
    return found.absences.push_back(Absence::of(info, why));
  }
  const bool is_counter = channel.file.filename().string().starts_with("energy");
  found.sensors.push_back(
      {info, is_counter ? counter_file(channel.file, {1e-6}) : power_file(channel.file, {1e-6})});
}

bool has_own_source(const std::string& chip) {
  return chip == "amdgpu" || chip == hsmp_chip_name || chip == "xe" || chip.starts_with("i915") ||
         chip.starts_with("BAT");
}

void probe_hwmon(const ProbeContext& context) {
  std::map<std::string, int> chips_seen;
  const auto known = context.found.sensors.size() + context.found.absences.size();
  for (const Path& entry : list_folder(context.host.path("/sys/class/hwmon"), "hwmon")) {
    // Older kernels keep an ACPI meter's files in the device's folder.
    const Path folder =
        read_text(entry / "device/power1_average_interval") || !read_text(entry / "name")
            ? entry / "device"
            : entry;
    const std::string chip =
        read_text(entry / "name").value_or(read_text(folder / "name").value_or(""));
    if (has_own_source(chip)) continue;
    const int number = chips_seen[chip]++;
    for (const Channel& channel : channels_of(folder, chip)) {
      if (const auto info = identify(channel, context, number))
        add_channel(channel, *info, context.found);
    }
  }
  // Several unlabelled meters may be supplies to add up, or views of one total.
  if (chips_seen["power_meter"] > 1) {
    for (Sensor& sensor : context.found.sensors) {
      if (sensor.info.source.empty() && sensor.info.part == Part::node)
        sensor.info.part = Part::unknown;
    }
  }
  if (context.found.sensors.size() + context.found.absences.size() == known) {
    context.add_absence("hwmon", "hwmon shows no power or energy meter.",
                        "On a server whose firmware has one: sudo modprobe acpi_power_meter");
  }
}

const Registration<SensorSource> hwmon_source{{.name = "hwmon", .rank = 40, .probe = probe_hwmon}};

}  // namespace
}  // namespace perwatt
