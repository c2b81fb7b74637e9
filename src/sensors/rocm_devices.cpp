#include "sensors/rocm_devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "sensors/drm_device.hpp"

namespace perwatt::amdgpu {
namespace {

/// What ROCm calls a device. A GPU that is not cut up has one.
struct Partition {
  /// Its GPU's place in the list.
  std::size_t gpu = 0;
  long number = 0;
  std::optional<long> render_minor;
};

/// What the compute driver, KFD, shows to this process.
struct Topology {
  /// In ROCm's order.
  std::vector<Partition> readable;
  /// The nodes outside this process's device cgroup, whose files give EPERM.
  long hidden = 0;
};

/// KFD gives a partition its GPU's PCI location, with the partition's number as the function.
std::optional<Partition> partition_at(std::int64_t domain, std::int64_t location,
                                      const std::vector<Gpu>& gpus) {
  const auto slot = fmt::format("{:04x}:{:02x}:{:02x}.", domain, location >> 8, location >> 3 & 31);
  for (const long number : {0L, static_cast<long>(location & 7)}) {
    const auto address = slot + std::to_string((location & 7) - number);
    const auto gpu = std::ranges::find(gpus, address, &Gpu::pci_address);
    if (gpu != gpus.end()) return Partition{static_cast<std::size_t>(gpu - gpus.begin()), number};
  }
  return std::nullopt;
}

Topology read_topology(const Host& host, const std::vector<Gpu>& gpus) {
  Topology topology;
  for (const Path& node : list_folder(host.path("/sys/class/kfd/kfd/topology/nodes"), "")) {
    const auto property = [&](const char* key) {
      return parse_integer(read_field(node / "properties", key).value_or(""));
    };
    const auto location = property("location_id ");
    if (!read_text(node / "properties")) ++topology.hidden;
    if (!location || property("simd_count ") == 0) continue;
    auto partition = partition_at(property("domain ").value_or(0), *location, gpus);
    if (!partition) continue;
    partition->render_minor = property("drm_render_minor ");
    topology.readable.push_back(*partition);
  }
  return topology;
}

/// In CPX mode there is a partition for each compute die, of which models have four to eight, so
/// the nodes that the other modes leave over are divided among those GPUs.
std::vector<long> partition_counts(const std::vector<Gpu>& gpus, const Topology& topology) {
  const std::map<std::string, long> count_by_mode{{"DPX", 2}, {"TPX", 3}, {"QPX", 4}, {"CPX", 0}};
  std::vector<long> counts;
  long left_over = std::ssize(topology.readable) + topology.hidden;
  for (const Gpu& gpu : gpus) {
    const auto mode = read_text(gpu.device / "current_compute_partition").value_or("");
    counts.push_back(count_by_mode.contains(mode) ? count_by_mode.at(mode) : 1);
    left_over -= counts.back();
  }
  if (const long in_cpx = std::ranges::count(counts, 0); in_cpx > 0)
    std::ranges::replace(counts, 0L, std::max(left_over / in_cpx, 1L));
  for (const Partition& partition : topology.readable)
    counts[partition.gpu] = std::max(counts[partition.gpu], partition.number + 1);
  return counts;
}

/// Lists the partitions without KFD. The driver numbers a GPU's render nodes consecutively, and the
/// GPUs in the order in which it also hands them to KFD.
std::vector<Partition> all_partitions(const std::vector<Gpu>& gpus,
                                      const std::vector<long>& counts) {
  std::vector<Partition> partitions;
  for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
    const auto first = drm::render_minor(gpus[gpu].device);
    for (long number = 0; number < counts[gpu]; ++number)
      partitions.push_back({gpu, number, first ? std::optional{*first + number} : std::nullopt});
  }
  std::ranges::stable_sort(partitions, {}, &Partition::render_minor);
  return partitions;
}

/// Keeps those of `list` that a variable names, by place or by UUID, in its order. A device that
/// is named twice keeps its first number.
std::vector<Partition> select(const std::vector<Partition>& list, const std::string& variable,
                              const std::vector<Gpu>& gpus) {
  std::vector<Partition> chosen;
  std::set<const Partition*> named;
  for (const std::string& entry : split(variable, ',')) {
    const auto number = parse_integer(entry);
    const auto match = std::ranges::find_if(list, [&](const Partition& partition) {
      if (number) return &partition - list.data() == *number;
      const auto id = read_text(gpus[partition.gpu].device / "unique_id");
      return id && ("gpu-" + *id).starts_with(lower_case(entry));
    });
    if (match == list.end()) break;
    if (named.insert(&*match).second) chosen.push_back(*match);
  }
  return chosen;
}

/// Each layer numbers what the one before it leaves: the cgroup, ROCr, then HIP.
std::vector<Partition> devices_of(const RankResources& rank, std::vector<Partition> list,
                                  const Host& host, const std::vector<Gpu>& gpus) {
  std::erase_if(list, [&](const Partition& partition) {
    return !drm::may_open(host, rank, partition.render_minor);
  });
  const auto& variables = rank.gpu_variables;
  const bool has_rocr_list = variables.contains("ROCR_VISIBLE_DEVICES");
  if (has_rocr_list) list = select(list, variables.at("ROCR_VISIBLE_DEVICES"), gpus);
  if (variables.contains("HIP_VISIBLE_DEVICES"))
    return select(list, variables.at("HIP_VISIBLE_DEVICES"), gpus);
  // HIP honours this too. Slurm sets it beside ROCr's, to the same devices.
  if (variables.contains("CUDA_VISIBLE_DEVICES") && !has_rocr_list)
    return select(list, variables.at("CUDA_VISIBLE_DEVICES"), gpus);
  return list;
}

}  // namespace

void mark_visible(const Host& host, std::vector<Gpu>& gpus) {
  const Topology topology = read_topology(host, gpus);
  const auto counts = partition_counts(gpus, topology);
  const auto partitions = all_partitions(gpus, counts);
  const bool has_kfd = !topology.readable.empty() || topology.hidden > 0;
  const auto& ranks = host.job().rank_resources;
  std::vector<std::set<long>> held(gpus.size());
  for (const RankResources& rank : ranks) {
    const bool is_in_our_cgroup = topology.hidden == 0 || rank.gpu_files == ranks[0].gpu_files;
    const auto& list = has_kfd && is_in_our_cgroup ? topology.readable : partitions;
    for (const Partition& partition : devices_of(rank, list, host, gpus))
      held[partition.gpu].insert(partition.number);
  }
  for (std::size_t i = 0; i < gpus.size(); ++i) {
    gpus[i].is_visible = !held[i].empty();
    gpus[i].is_shared = gpus[i].is_visible && std::ssize(held[i]) < counts[i];
  }
}

}  // namespace perwatt::amdgpu
