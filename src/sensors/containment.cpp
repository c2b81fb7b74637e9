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
  /// These are null for a part that is never counted, since on its own it would say too little.
  const char* singular;
  const char* plural;
};

// The containment tree, outermost first. DRAM lies under a package in sysfs, but its energy is not
// part of the package's. A module is a CPU and a GPU on one board, with their memory.
constexpr PartRule tree[] = {
    {Part::node, Part::node, "the whole node", "the whole node"},
    {Part::module, Part::node, "1 CPU-GPU module", "{} CPU-GPU modules"},
    {Part::package, Part::module, "1 CPU package", "{} CPU packages"},
    {Part::dram, Part::module, "DRAM", "DRAM"},
    {Part::gpu, Part::module, "1 GPU", "{} GPUs"},
    {Part::gpu_tile, Part::gpu, "1 GPU tile", "{} GPU tiles"},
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

bool may_share_package(const SensorInfo& a, const SensorInfo& b) {
  return !a.package || !b.package || a.package == b.package;
}

/// NVML knows a module by its GPU, and hwmon by its socket.
bool is_same_device(const SensorInfo& a, const SensorInfo& b) {
  if (a.part == Part::module) return may_share_package(a, b);
  return a.device_id == b.device_id || a.device_id.empty() || b.device_id.empty();
}

/// `counted` must already hold the sensors further out in the tree, and the preferred ones beside
/// it.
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
    if (encloses(other, sensor)) return "inside " + other.name;
    // One source may divide a device, as RAPL does into dies.
    const bool is_other_route = other.source != sensor.source || sensor.part == Part::node;
    if (other.part == sensor.part && is_other_route && is_same_device(other, sensor))
      return "repeats " + other.name;
  }
  return "";
}

}  // namespace

std::vector<std::string> exclusions(const std::vector<Sensor>& sensors,
                                    const std::vector<bool>& usable) {
  bool has_parts = false;
  for (std::size_t i = 0; i < sensors.size(); ++i) {
    const SensorInfo& info = sensors[i].info;
    const bool is_part = info.part == Part::package || info.part == Part::gpu ||
                         info.part == Part::gpu_tile || info.part == Part::module;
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

bool encloses(const SensorInfo& outer, const SensorInfo& inner) {
  return holds(outer.part, inner.part) && is_same_device(outer, inner);
}

bool is_covered(const SensorInfo& sensor, const std::vector<SensorInfo>& counted) {
  return std::ranges::any_of(counted, [&](const SensorInfo& other) {
    return encloses(other, sensor) || (other.part == sensor.part && is_same_device(other, sensor));
  });
}

bool is_covered(const Absence& absence, const std::vector<SensorInfo>& counted) {
  return !absence.part || is_covered(SensorInfo{.part = *absence.part,
                                                .device_id = absence.device_id,
                                                .package = absence.package},
                                     counted);
}

std::string describe_coverage(const std::vector<SensorInfo>& counted) {
  std::vector<std::string> parts;
  for (const PartRule& rule : tree) {
    std::set<std::string> devices;
    for (const SensorInfo& info : counted) {
      const bool counts_by_name = info.device_id.empty() || info.part == Part::gpu_tile;
      if (info.part == rule.part) devices.insert(counts_by_name ? info.name : info.device_id);
    }
    if (devices.empty()) continue;
    parts.push_back(fmt::format(fmt::runtime(devices.size() == 1 ? rule.singular : rule.plural),
                                devices.size()));
  }
  const bool is_shared = std::ranges::any_of(counted, &SensorInfo::shared);
  return join(parts, " + ") + (is_shared ? ", shared with other jobs" : "");
}

std::string describe_omissions(const std::vector<SensorInfo>& counted) {
  const auto has = [&](Part part) { return is_covered(SensorInfo{.part = part}, counted); };
  if (has(Part::node)) return "";
  if (has(Part::platform)) return "whatever its maker leaves out";
  if (!has(Part::package)) return "the CPUs or the rest of the node";
  return has(Part::dram) ? "the rest of the node" : "DRAM or the rest of the node";
}

}  // namespace perwatt
