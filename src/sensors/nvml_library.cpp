#include "sensors/nvml_library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/parse.hpp"
#include "core/text.hpp"

namespace perwatt::nvml {
namespace {

constexpr int driver_not_loaded = 9;
constexpr int version_mismatch = 18;

std::string device_text(const Library& library, const char* function, Device device) {
  std::array<char, 96> text{};
  library.call(function, device, text.data(), unsigned{text.size() - 1});
  return text.data();
}

std::string pci_address_of(const Library& library, Device device) {
  /// NVML's nvmlPciInfo_t.
  struct PciInfo {
    std::array<char, 16> old_bus_id;
    unsigned domain, bus, device, device_id, subsystem_id;
    std::array<char, 32> bus_id;
  };
  const auto pci = library.get<PciInfo>("nvmlDeviceGetPciInfo_v3", device);
  return pci ? fmt::format("{:04x}:{:02x}:{:02x}.0", pci->domain, pci->bus, pci->device) : "";
}

/// Energy, clocks and limits belong to the GPU that a MIG slice is cut from.
std::string parent_uuid(const Library& library, const std::string& slice) {
  if (slice.starts_with("MIG-GPU-")) return slice.substr(4, slice.find('/') - 4);
  Device device = nullptr;
  if (library.call("nvmlDeviceGetHandleByUUID", slice.c_str(), &device) != success) return slice;
  library.call("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", device, &device);
  return device_text(library, "nvmlDeviceGetUUID", device);
}

/// NVML ignores CUDA_VISIBLE_DEVICES, and numbers GPUs by PCI address. CUDA does so too if they
/// are alike or it is told to. Otherwise a number might mean any, so all are kept, and marked as
/// shared.
void add_visible(const Library& library, std::vector<Gpu>& gpus, const RankResources& rank) {
  const auto& variables = rank.gpu_variables;
  if (!variables.contains("CUDA_VISIBLE_DEVICES")) {
    for (Gpu& gpu : gpus) gpu.is_visible = true;
    return;
  }
  const bool has_same_order = (variables.contains("CUDA_DEVICE_ORDER") &&
                               variables.at("CUDA_DEVICE_ORDER") == "PCI_BUS_ID") ||
                              std::ranges::all_of(gpus, [&](const Gpu& gpu) {
                                return gpu.model == gpus.back().model || gpu.failure != success;
                              });
  const auto entries = split(variables.at("CUDA_VISIBLE_DEVICES"), ',');
  for (const std::string& entry : entries) {
    const auto number = parse_integer(entry);
    if (number >= 0 && !has_same_order) {
      for (Gpu& gpu : gpus) gpu.is_visible = true;
      for (Gpu& gpu : gpus) gpu.is_doubtful = entries.size() < gpus.size();
      return;
    }
    const std::string uuid = entry.starts_with("MIG-") ? parent_uuid(library, entry) : entry;
    const auto match = std::ranges::find_if(gpus, [&](const Gpu& gpu) {
      return number ? &gpu - gpus.data() == *number : gpu.uuid.starts_with(uuid);
    });
    if (match == gpus.end()) return;  // CUDA, too, stops at the first bad entry.
    match->is_visible = true;
    match->is_shared = match->is_shared || entry.starts_with("MIG-");
  }
}

}  // namespace

Probe<std::shared_ptr<Library>> Library::open(const Host& host) {
  const SharedLibrary loaded = host.open_vendor_library(library_name);
  if (!loaded) {
    return Unavailable{"NVIDIA's driver library, libnvidia-ml.so.1, is not installed.",
                       "Without an NVIDIA GPU there is nothing to do. With one, install the driver "
                       "or start the container with --gpus or --nv."};
  }
  auto library = std::make_shared<Library>(loaded);
  const int status = library->call("nvmlInit_v2");
  if (status == success) return library;
  return Unavailable{fmt::format("NVML does not start: {}.", library->error_text(status)),
                     status == version_mismatch ? "The driver was upgraded: reboot the node."
                     : status == driver_not_loaded
                         ? "If this node has an NVIDIA GPU: sudo modprobe nvidia"
                         : "Make nvidia-smi work for this user; it needs the same."};
}

std::string Library::error_text(int status) const {
  auto* text = library_.function<const char*(int)>("nvmlErrorString");
  return text == nullptr ? fmt::format("status {}", status) : text(status);
}

unsigned long long Library::clock_reasons(Device device) const {
  const auto bits = get<unsigned long long>("nvmlDeviceGetCurrentClocksEventReasons", device);
  if (bits) return *bits;
  return get<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons", device).value_or(0);
}

bool has_hidden_gpus(const RankResources& rank, const Job& job) {
  return std::ranges::any_of(rank.gpu_files, [&](const std::string& file) {
    return file.starts_with("/dev/nvidia") && !job.rank_resources[0].gpu_files.contains(file);
  });
}

std::vector<Gpu> Library::gpus(const Job& job) const {
  unsigned count = 0;
  call("nvmlDeviceGetCount_v2", &count);
  std::vector<Gpu> gpus;
  for (unsigned index = 0; index < count; ++index) {
    Device device = nullptr;
    if (const int status = call("nvmlDeviceGetHandleByIndex_v2", index, &device);
        status != success) {
      if (status != no_permission)
        gpus.push_back(
            {.name = fmt::format("gpu-{}", index), .is_visible = false, .failure = status});
      continue;
    }
    unsigned is_partitioned = 0;
    unsigned pending = 0;
    call("nvmlDeviceGetMigMode", device, &is_partitioned, &pending);
    gpus.push_back({.name = fmt::format("gpu-{}", index),
                    .device = device,
                    .uuid = device_text(*this, "nvmlDeviceGetUUID", device),
                    .model = device_text(*this, "nvmlDeviceGetName", device),
                    .pci_address = pci_address_of(*this, device),
                    .is_partitioned = is_partitioned != 0,
                    .is_visible = false,
                    .is_shared = is_partitioned != 0});
  }
  for (const RankResources& rank : job.rank_resources) {
    if (!has_hidden_gpus(rank, job)) add_visible(*this, gpus, rank);
  }
  for (Gpu& gpu : gpus) gpu.is_shared = gpu.is_doubtful || (gpu.is_shared && !job.has_whole_node);
  return gpus;
}

}  // namespace perwatt::nvml
