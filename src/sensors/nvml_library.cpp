#include "sensors/nvml_library.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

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

/// NVML ignores CUDA_VISIBLE_DEVICES, and numbers GPUs by PCI address. CUDA does so too if they
/// are alike or it is told to. Where an entry cannot be matched, every GPU that it might mean is
/// kept, and marked as shared.
void apply_visibility(std::vector<Gpu>& gpus, const std::string& visible) {
  const bool has_same_order =
      environment_variable("CUDA_DEVICE_ORDER") == "PCI_BUS_ID" ||
      std::ranges::all_of(gpus, [&](const Gpu& gpu) { return gpu.model == gpus[0].model; });
  const auto entries = split(visible, ',');
  for (Gpu& gpu : gpus) gpu.is_visible = false;
  for (const std::string& entry : entries) {
    const auto number = parse_integer(entry);
    if (entry.starts_with("MIG-") || (number >= 0 && !has_same_order)) {
      const bool lists_all = number && entries.size() >= gpus.size();
      for (Gpu& gpu : gpus) {
        gpu.is_visible = true;
        gpu.is_shared = gpu.is_shared || !lists_all;
      }
      return;
    }
    const auto match = std::ranges::find_if(gpus, [&](const Gpu& gpu) {
      return number ? &gpu - gpus.data() == *number : gpu.uuid.starts_with(entry);
    });
    if (match == gpus.end()) return;  // CUDA, too, stops at the first bad entry.
    match->is_visible = true;
  }
}

}  // namespace

Probe<std::shared_ptr<Library>> Library::open(const Host& host) {
  const SharedLibrary loaded = host.open_vendor_library("libnvidia-ml.so.1");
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

std::vector<Gpu> Library::gpus() const {
  unsigned count = 0;
  call("nvmlDeviceGetCount_v2", &count);
  std::vector<Gpu> gpus;
  for (unsigned index = 0; index < count; ++index) {
    Device device = nullptr;
    if (call("nvmlDeviceGetHandleByIndex_v2", index, &device) != success) continue;
    unsigned is_partitioned = 0;
    unsigned pending = 0;
    call("nvmlDeviceGetMigMode", device, &is_partitioned, &pending);
    gpus.push_back({.index = index,
                    .device = device,
                    .uuid = device_text(*this, "nvmlDeviceGetUUID", device),
                    .model = device_text(*this, "nvmlDeviceGetName", device),
                    .is_shared = is_partitioned != 0});
  }
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) apply_visibility(gpus, visible);
  return gpus;
}

}  // namespace perwatt::nvml
