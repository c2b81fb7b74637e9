#include "sensors/containment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/text.hpp"

namespace perwatt {
namespace {

struct PartRule {
  Part part;
  const char* singular;
  const char* plural;
  /// Set for a part that is never counted.
  const char* exclusion;
};

// DRAM lies under a package in sysfs, but its energy is additional.
constexpr PartRule part_rules[] = {
    {Part::package, "1 CPU package", "{} CPU packages", nullptr},
    {Part::dram, "DRAM", "DRAM", nullptr},
    {Part::gpu, "1 GPU", "{} GPUs", nullptr},
    {Part::cores, "", "", "inside its package"},
    {Part::integrated_gpu, "", "", "inside its package"},
    {Part::platform, "the platform (psys)", "the platform (psys)", nullptr},
    {Part::unknown, "", "", "what it covers is unknown"},
};

}  // namespace

void exclude_overlaps(const std::vector<std::unique_ptr<Sensor>>& sensors) {
  // What psys covers is up to the vendor, so it serves only where nothing else does.
  const bool has_parts = std::ranges::any_of(sensors, [](const auto& sensor) {
    const Part part = sensor->info.part;
    return part == Part::package || part == Part::dram || part == Part::gpu;
  });
  std::map<std::string, std::string> first_of_component;
  for (const auto& sensor : sensors) {
    SensorInfo& info = sensor->info;
    if (!info.excluded_because.empty()) continue;
    const auto [first, is_first] = first_of_component.try_emplace(info.component, info.name);
    const char* exclusion = std::ranges::find(part_rules, info.part, &PartRule::part)->exclusion;
    if (exclusion != nullptr) {
      info.excluded_because = exclusion;
    } else if (info.part == Part::platform && has_parts) {
      info.excluded_because = "overlaps the others";
    } else if (!is_first) {
      info.excluded_because = "repeats " + first->second;
    }
  }
}

std::string describe_coverage(const std::vector<SensorInfo>& counted) {
  std::vector<std::string> parts;
  for (const PartRule& rule : part_rules) {
    std::set<std::string> devices;  // The dies of a package are one device.
    for (const SensorInfo& info : counted) {
      if (info.part == rule.part) devices.insert(info.device_id);
    }
    if (devices.empty()) continue;
    parts.push_back(fmt::format(fmt::runtime(devices.size() == 1 ? rule.singular : rule.plural),
                                devices.size()));
  }
  const bool is_shared = std::ranges::any_of(counted, &SensorInfo::shared);
  return join(parts, " + ") + (is_shared ? ", shared with other jobs" : "");
}

}  // namespace perwatt
