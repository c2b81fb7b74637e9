#include "controls/amd_gpu_files.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sensors/nvml_library.hpp"

namespace perwatt::amdgpu {
namespace {

constexpr const char* level_file = "power_dpm_force_performance_level";

}  // namespace

Overdrive overdrive_of(const Gpu& gpu) {
  return parse_overdrive(read_text(gpu.device / overdrive_file).value_or(""));
}

std::optional<std::string> level_of(const Gpu& gpu) { return read_text(gpu.device / level_file); }

void set_level(const Host& host, const Gpu& gpu, const std::string& level) {
  if (level_of(gpu) != level) host.write_setting(gpu.device / level_file, level);
}

// The determinism level takes edits as "manual" does, and leaving it would switch determinism off.
// The driver reads one command per write. Its reset, "r", would lose the site's values.
void edit_overdrive(const Host& host, const Gpu& gpu, const std::vector<std::string>& commands) {
  if (level_of(gpu) != determinism_level) set_level(host, gpu, "manual");
  for (const std::string& command : commands)
    host.write_setting(gpu.device / overdrive_file, command);
  host.write_setting(gpu.device / overdrive_file, "c");
}

// systemd-tmpfiles expands no wildcard right below a link such as `device`, so files go by name.
std::optional<Unavailable> why_blocked(const Gpu& gpu, const char* file) {
  if (!level_of(gpu)) {
    return Unavailable{fmt::format("The driver offers no performance level for {}.", gpu.name),
                       "There is no remedy."};
  }
  std::optional<Unavailable> blocked;
  for (const char* name : {file, level_file}) {
    auto why =
        why_unwritable(gpu.device / name, fmt::format("/sys/class/drm/card*/device/{}", name));
    if (!why) continue;
    if (blocked) {
      blocked->grants.insert(blocked->grants.end(), why->grants.begin(), why->grants.end());
    } else {
      blocked = why;
    }
  }
  return blocked;
}

SavedState save_level(const Gpu& gpu, const char* kind,
                      std::map<std::string, std::int64_t> values) {
  const auto level = level_of(gpu);
  if (!level) throw Error(fmt::format("Cannot read the performance level of {}.", gpu.name));
  return {kind, gpu.pci_address, std::move(values), {{"level", *level}}};
}

void restore_then_level(const Host& host, const SavedState& saved,
                        const std::function<void(const Gpu&)>& edit) {
  const Gpu gpu = gpu_at(host, saved.device);
  const std::string& level = saved.texts.at("level");
  // Determinism starts with the first commit at that level, so there the level comes first.
  if (level == determinism_level) set_level(host, gpu, level);
  try {
    edit(gpu);
  } catch (const Error&) {
    set_level(host, gpu, level);
    throw;
  }
  set_level(host, gpu, level);
}

Probe<std::vector<DeviceControl>> find_controls(const Host& host, Scope scope,
                                                MakeControl make_control) {
  const auto all = gpus(host);
  // If the node has a discrete GPU, the processor's small one only drives the screen.
  const auto is_small = [](const Gpu& gpu) { return gpu.package && gpu.family == Family::radeon; };
  const bool has_card =
      !std::ranges::all_of(all, is_small) || host.open_vendor_library(nvml::library_name);
  std::vector<DeviceControl> controls;
  for (const Gpu& gpu : all) {
    const Share share = share_of_card(gpu, all);
    const bool is_wanted =
        scope == Scope::die ? gpu.is_visible : share != Share::none && !gpu.is_second_die;
    if (!is_wanted || (is_small(gpu) && has_card)) continue;
    const auto made = make_control(host, gpu);
    if (const auto* why = std::get_if<Unavailable>(&made)) return *why;
    DeviceControl& control = controls.emplace_back(std::get<DeviceControl>(made));
    control.label = gpu.name;
    control.driver = "amdgpu";
    control.is_shared =
        (scope == Scope::die ? gpu.is_shared : share == Share::some) && !host.job().has_whole_node;
  }
  return controls;
}

}  // namespace perwatt::amdgpu
