#include "sensors/containment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"

namespace perwatt {
namespace {

struct PartRule {
  Part part;
  Part holder;
  /// Null for a part that is never counted: alone it would say too little.
  const char* singular;
  const char* plural;
};

// The containment tree, outermost first. DRAM lies under a package in sysfs, but its energy is
// additional. A module is a CPU and a GPU on one board, with their memory.
constexpr PartRule tree[] = {
    {Part::node, Part::node, "the whole node", "the whole node"},
    {Part::module, Part::node, "1 CPU-GPU module", "{} CPU-GPU modules"},
    {Part::package, Part::module, "1 CPU package", "{} CPU packages"},
    {Part::dram, Part::module, "DRAM", "DRAM"},
    {Part::gpu, Part::module, "1 GPU", "{} GPUs"},
    {Part::platform, Part::node, "the platform (psys)", "the platform (psys)"},
    {Part::cores, Part::package, nullptr, nullptr},
    {Part::integrated_gpu, Part::package, nullptr, nullptr},
    {Part::unknown, Part::node, nullptr, nullptr},
};

const PartRule& rule_of(Part part) { return *std::ranges::find(tree, part, &PartRule::part); }

bool holds(Part outer, Part inner) {
  while (inner != Part::node) {
    inner = rule_of(inner).holder;
    if (inner == outer) return true;
  }
  return false;
}

bool is_same_device(const std::string& a, const std::string& b) {
  return a == b || a.empty() || b.empty();
}

/// `counted` has all that is further out in the tree, or as far out and by a better route.
std::string why_excluded(const SensorInfo& sensor, const std::vector<SensorInfo>& counted,
                         bool has_parts) {
  if (!sensor.excluded_because.empty()) return sensor.excluded_because;
  if (sensor.part == Part::unknown) return "what it covers is unknown";
  if (rule_of(sensor.part).singular == nullptr) return "inside its package";
  // What psys covers is up to the vendor, so it serves only where nothing else does.
  if (sensor.part == Part::platform && !counted.empty()) return "overlaps the others";
  if (sensor.part == Part::node && sensor.shared && !sensor.is_chosen && has_parts)
    return "other jobs share the node";
  for (const SensorInfo& other : counted) {
    if (holds(other.part, sensor.part)) return "inside " + other.name;
    // One source may divide a device, as RAPL does into dies.
    const bool is_other_route = other.source != sensor.source || sensor.part == Part::node;
    if (other.part == sensor.part && is_other_route &&
        (is_same_device(other.device_id, sensor.device_id) || sensor.part == Part::module)) {
      return "repeats " + other.name;
    }
  }
  return "";
}

}  // namespace

std::vector<std::string> exclusions(const std::vector<Sensor>& sensors,
                                    const std::vector<bool>& usable) {
  bool has_parts = false;
  for (std::size_t i = 0; i < sensors.size(); ++i) {
    const SensorInfo& info = sensors[i].info;
    const bool is_part =
        info.part == Part::package || info.part == Part::gpu || info.part == Part::module;
    has_parts = has_parts || (usable[i] && is_part && info.excluded_because.empty());
  }
  std::vector<std::string> reasons(sensors.size());
  std::vector<SensorInfo> counted;
  for (const PartRule& rule : tree) {
    for (std::size_t i = 0; i < sensors.size(); ++i) {
      if (sensors[i].info.part != rule.part) continue;
      reasons[i] =
          usable[i] ? why_excluded(sensors[i].info, counted, has_parts) : "it gave no figure";
      if (reasons[i].empty()) counted.push_back(sensors[i].info);
    }
  }
  return reasons;
}

bool is_covered(Part part, const std::string& device_id, const std::vector<SensorInfo>& counted) {
  return std::ranges::any_of(counted, [&](const SensorInfo& sensor) {
    return holds(sensor.part, part) ||
           (sensor.part == part && is_same_device(sensor.device_id, device_id));
  });
}

std::string describe_coverage(const std::vector<SensorInfo>& counted) {
  std::vector<std::string> parts;
  for (const PartRule& rule : tree) {
    std::set<std::string> devices;
    for (const SensorInfo& info : counted) {
      if (info.part == rule.part)
        devices.insert(info.device_id.empty() ? info.name : info.device_id);
    }
    if (devices.empty()) continue;
    parts.push_back(fmt::format(fmt::runtime(devices.size() == 1 ? rule.singular : rule.plural),
                                devices.size()));
  }
  const bool is_shared = std::ranges::any_of(counted, &SensorInfo::shared);
  return join(parts, " + ") + (is_shared ? ", shared with other jobs" : "");
}

std::string describe_omissions(const std::vector<SensorInfo>& counted) {
  if (is_covered(Part::node, "", counted)) return "";
  if (is_covered(Part::platform, "", counted)) return "whatever its maker leaves out";
  if (!is_covered(Part::package, "", counted)) return "the CPUs or the rest of the node";
  return is_covered(Part::dram, "", counted) ? "the rest of the node"
                                             : "DRAM or the rest of the node";
}

}  // namespace perwatt
