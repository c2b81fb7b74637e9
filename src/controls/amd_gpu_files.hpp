#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controls/amd_gpu_tables.hpp"
#include "controls/knob.hpp"
#include "sensors/amd_gpus.hpp"

// What the knobs of AMD's GPUs share: the performance level, and the overdrive table.
namespace perwatt::amdgpu {

constexpr const char* overdrive_file = "pp_od_clk_voltage";
/// On Instinct GPUs, the level at which a clock limit is one that every card can hold.
constexpr const char* determinism_level = "perf_determinism";

[[nodiscard]] Overdrive overdrive_of(const Gpu& gpu);
[[nodiscard]] std::optional<std::string> level_of(const Gpu& gpu);
void set_level(const Host& host, const Gpu& gpu, const std::string& level);

/// Sends the commands and commits them, at a level that takes edits.
void edit_overdrive(const Host& host, const Gpu& gpu, const std::vector<std::string>& commands);

/// Returns nothing if this user can write to `file` and to the performance level.
[[nodiscard]] std::optional<Unavailable> why_blocked(const Gpu& gpu, const char* file);

/// Makes a saved state of `values` and the present performance level.
[[nodiscard]] SavedState save_level(const Gpu& gpu, const char* kind,
                                    std::map<std::string, std::int64_t> values);

/// Calls `edit`, and then puts back the level that `save_level` found, even if `edit` fails.
void restore_then_level(const Host& host, const SavedState& saved,
                        const std::function<void(const Gpu&)>& edit);

/// Whether a knob acts on each die of an MI250, or on the card through its first die.
enum class Scope { die, card };

using MakeControl = Probe<DeviceControl> (*)(const Host&, const Gpu&);

/// Calls `make_control` for each of the job's GPUs.
[[nodiscard]] Probe<std::vector<DeviceControl>> find_controls(const Host& host, Scope scope,
                                                              MakeControl make_control);

template <Scope scope, MakeControl make_control>
Probe<std::vector<DeviceControl>> find_controls(const Host& host) {
  return find_controls(host, scope, make_control);
}

}  // namespace perwatt::amdgpu
