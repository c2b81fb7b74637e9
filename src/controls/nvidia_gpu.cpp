#include "controls/nvidia_gpu.hpp"

#include <unistd.h>

#include <algorithm>

namespace perwatt::nvml {
namespace {

std::vector<Handle> handles(const Host& host) {
  const auto opened = Library::open(host);
  std::vector<Handle> found;
  if (const auto* library = std::get_if<std::shared_ptr<Library>>(&opened)) {
    for (const Gpu& gpu : (*library)->gpus(host.job())) found.push_back({&host, *library, gpu});
  }
  return found;
}

}  // namespace

Unavailable Handle::why_not_offered() const {
  return {fmt::format("NVML does not offer this control on the {}.", gpu.model),
          "There is no remedy."};
}

std::optional<Unavailable> Handle::why_blocked() const {
  if (::geteuid() == 0 || host->is_simulated()) return std::nullopt;
  return needs_root("change an NVIDIA GPU");
}

Handle handle_of(const Host& host, const SavedState& saved) {
  for (const Handle& handle : handles(host)) {
    if (handle.gpu.uuid == saved.device) return handle;
  }
  throw Error("NVML does not show that GPU.");
}

Probe<std::vector<DeviceControl>> find_controls(
    const Host& host, const std::function<Probe<DeviceControl>(const Handle&)>& make_control) {
  const auto is_hidden = [&](const RankResources& rank) {
    return has_hidden_gpus(rank, host.job());
  };
  if (std::ranges::any_of(host.job().rank_resources, is_hidden)) {
    return Unavailable{
        "Each rank's GPU is hidden from the other ranks, so only some of them could be set.",
        "Give the GPUs to the step as a whole, as with srun --gpu-bind=none."};
  }
  std::vector<DeviceControl> controls;
  for (const Handle& handle : handles(host)) {
    const Gpu& gpu = handle.gpu;
    if (!gpu.is_visible) continue;
    if (gpu.failure != success)
      return Unavailable{gpu.name + " cannot be reached.", "Have the node checked."};
    if (gpu.is_doubtful) {
      return Unavailable{
          "These GPUs differ, so the numbers in CUDA_VISIBLE_DEVICES could mean any.",
          "Name them by UUID, or set CUDA_DEVICE_ORDER=PCI_BUS_ID."};
    }
    const auto made = make_control(handle);
    if (const auto* why = std::get_if<Unavailable>(&made)) return *why;
    DeviceControl& control = controls.emplace_back(std::get<DeviceControl>(made));
    control.label = gpu.name;
    control.driver = "nvml";
    control.is_shared = gpu.is_shared;
    if (handle.keeps_settings()) continue;
    control.why_not_lasting = Unavailable{
        fmt::format(
            "{} is not in persistence mode, so it would forget the setting when perwatt ends.",
            gpu.name),
        "Start nvidia-persistenced first, or use perwatt measure --set."};
  }
  return controls;
}

}  // namespace perwatt::nvml
