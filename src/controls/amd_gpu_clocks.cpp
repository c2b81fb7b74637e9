// The core and memory clocks of AMD's GPUs. Radeons are pinned through their overdrive limits, or
// else to one of their levels. Instinct GPUs take only an upper limit.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "controls/amd_gpu_files.hpp"
#include "controls/journal.hpp"
#include "core/registry.hpp"

namespace perwatt::amdgpu {
namespace {

constexpr const char* core_levels_file = "pp_dpm_sclk";
constexpr const char* memory_levels_file = "pp_dpm_mclk";

std::map<int, double> levels_in(const Gpu& gpu, const char* file) {
  return parse_levels(read_text(gpu.device / file).value_or(""));
}

/// The driver keeps edits from one commit to the next, even across a change of level, so both
/// limits are always sent. The order never puts the lower one above the upper.
std::vector<std::string> limit_commands(const Gpu& gpu, Span limits) {
  std::vector commands{fmt::format("s 0 {}", std::llround(limits.lowest)),
                       fmt::format("s 1 {}", std::llround(limits.highest))};
  if (limits.lowest > overdrive_of(gpu).clock.value_or(Span{}).highest)
    std::ranges::reverse(commands);
  return commands;
}

Span read_limits(const Gpu& gpu, std::optional<Span> Overdrive::*limits) {
  const auto found = overdrive_of(gpu).*limits;
  if (!found) throw Error(fmt::format("Cannot read the clock limits of {}.", gpu.name));
  return *found;
}

void set_memory_limit(const Host& host, const Gpu& gpu, double highest) {
  auto commands = limit_commands(gpu, read_limits(gpu, &Overdrive::clock));
  commands.push_back(fmt::format("m 1 {}", std::llround(highest)));
  edit_overdrive(host, gpu, commands);
}

std::vector<SavedState> save_limits(const Gpu& gpu) {
  const Span found = read_limits(gpu, &Overdrive::clock);
  return {save_level(
      gpu, "gpu-clock-amdgpu",
      {{"min_mhz", std::llround(found.lowest)}, {"max_mhz", std::llround(found.highest)}})};
}

std::optional<Span> upper_limit(std::optional<Span> limits) {
  return limits ? std::optional{Span{limits->highest, limits->highest}} : std::nullopt;
}

Unavailable why_held(const Gpu& gpu, const char* what_is_hidden) {
  return {
      fmt::format("{} is at the performance level {}, where {}, so a change could not be undone.",
                  gpu.name, level_of(gpu).value_or("?"), what_is_hidden),
      "If the site has no need of that level, an administrator can write auto to "
      "power_dpm_force_performance_level."};
}

/// The mask of allowed levels cannot be read. Only the "manual" level can have one.
bool may_have_sites_mask(const Host& host, const Gpu& gpu) {
  return level_of(gpu) == "manual" &&
         std::ranges::none_of(journaled_states(host, gpu.pci_address), [](const SavedState& saved) {
           return saved.texts.contains("level") && saved.texts.at("level") != "manual";
         });
}

Probe<DeviceControl> level_control(const Host& host, const Gpu& gpu, const char* file) {
  using std::filesystem::perms;
  const auto levels = levels_in(gpu, file);
  if (levels.empty() ||
      (status(gpu.device / file).permissions() & perms::owner_write) == perms::none)
    return Unavailable{fmt::format("The driver offers no choice of this clock on {}.", gpu.name),
                       "There is no remedy."};
  if (auto why = why_blocked(gpu, file)) return *why;
  if (may_have_sites_mask(host, gpu))
    return why_held(gpu, "the driver cannot show which clocks the site allows");
  std::map<double, int, std::greater<>> level_at;
  for (const auto& [level, clock] : levels) level_at.emplace(clock, level);
  DeviceControl control{.range = {level_at.rbegin()->first, level_at.begin()->first}};
  for (const auto& [clock, level] : level_at) control.steps.push_back(clock);
  control.save = [gpu, file] {
    SavedState saved = save_level(gpu, "gpu-levels-amdgpu",
                                  {{"is_memory", file == std::string_view{memory_levels_file}}});
    saved.is_reset = saved.texts["level"] == "manual";
    return std::vector{saved};
  };
  control.set = [&host, gpu, file, level_at](double value) {
    set_level(host, gpu, "manual");
    host.write_setting(gpu.device / file, std::to_string(level_at.at(value)));
  };
  return control;
}

/// The driver refuses two equal limits, and never undoes a level that was forced through
/// pp_dpm_sclk. A busy GPU runs at its upper limit, so that one is moved.
Probe<DeviceControl> instinct_clock_control(const Host& host, const Gpu& gpu) {
  const auto found = overdrive_of(gpu).clock;
  if (!found) {
    return Unavailable{fmt::format("The driver shows no clock limits for {}.", gpu.name),
                       "It takes a driver with pp_od_clk_voltage, outside a virtual machine."};
  }
  if (auto why = why_blocked(gpu, overdrive_file)) return *why;
  if (found->lowest >= found->highest) return why_held(gpu, "the driver hides the clock's range");
  return DeviceControl{.range = *found,
                       .save = [gpu] { return save_limits(gpu); },
                       .set =
                           [&host, gpu, lowest = found->lowest](double value) {
                             const Span limits{lowest, std::max(value, lowest + 1)};
                             edit_overdrive(host, gpu, limit_commands(gpu, limits));
                           },
                       .read_back = [gpu] { return upper_limit(overdrive_of(gpu).clock); }};
}

/// The range ends at the limit that was found, since the driver's own goes far into overclocking.
Probe<DeviceControl> core_clock_control(const Host& host, const Gpu& gpu) {
  if (gpu.family != Family::radeon) return instinct_clock_control(host, gpu);
  const Overdrive table = overdrive_of(gpu);
  if (!table.clock || !table.clock_range) return level_control(host, gpu, core_levels_file);
  if (auto why = why_blocked(gpu, overdrive_file)) return *why;
  return DeviceControl{.range = {table.clock_range->lowest, table.clock->highest},
                       .save = [gpu] { return save_limits(gpu); },
                       .set =
                           [&host, gpu](double value) {
                             edit_overdrive(host, gpu, limit_commands(gpu, {value, value}));
                           },
                       .read_back = [gpu] { return overdrive_of(gpu).clock; }};
}

/// The MI200 shows limits too, but has no command for them. The limit must lie above the lowest
/// level.
Probe<DeviceControl> memory_clock_control(const Host& host, const Gpu& gpu) {
  if (gpu.family == Family::radeon) return level_control(host, gpu, memory_levels_file);
  const auto found = overdrive_of(gpu).memory_clock;
  if (gpu.family == Family::mi200 || !found || found->lowest >= found->highest) {
    return Unavailable{fmt::format("The driver cannot set the memory clock of {}.", gpu.name),
                       "It takes an MI300 or later, with a recent driver and firmware."};
  }
  if (auto why = why_blocked(gpu, overdrive_file)) return *why;
  if (level_of(gpu) == determinism_level)
    return why_held(gpu, "the driver would take a memory limit for the core's");
  std::vector steps{found->highest};
  for (const auto& [level, clock] : levels_in(gpu, memory_levels_file)) {
    if (clock > found->lowest && clock < found->highest) steps.push_back(clock);
  }
  std::ranges::sort(steps, std::greater{});
  return DeviceControl{
      .range = {steps.back(), steps.front()},
      .steps = steps,
      .save =
          [gpu] {
            const Span limits = read_limits(gpu, &Overdrive::memory_clock);
            return std::vector{save_level(gpu, "gpu-memory-clock-amdgpu",
                                          {{"max_mhz", std::llround(limits.highest)}})};
          },
      .set = [&host, gpu](double value) { set_memory_limit(host, gpu, value); },
      .read_back = [gpu] { return upper_limit(overdrive_of(gpu).memory_clock); }};
}

void require_limit(const Gpu& gpu, std::optional<Span> Overdrive::*limits, double highest) {
  const double found = read_limits(gpu, limits).highest;
  if (found != highest) {
    throw Error(
        fmt::format("{} shows a clock limit of {} MHz, and not {} MHz.", gpu.name, found, highest));
  }
}

void restore_core_limits(const Host& host, const SavedState& saved) {
  restore_then_level(host, saved, [&](const Gpu& gpu) {
    const Span limits{static_cast<double>(saved.values.at("min_mhz")),
                      static_cast<double>(saved.values.at("max_mhz"))};
    edit_overdrive(host, gpu, limit_commands(gpu, limits));
    require_limit(gpu, &Overdrive::clock, limits.highest);
  });
}

void restore_memory_limit(const Host& host, const SavedState& saved) {
  restore_then_level(host, saved, [&](const Gpu& gpu) {
    const auto highest = static_cast<double>(saved.values.at("max_mhz"));
    set_memory_limit(host, gpu, highest);
    require_limit(gpu, &Overdrive::memory_clock, highest);
  });
}

void allow_all_levels(const Host& host, const SavedState& saved) {
  restore_then_level(host, saved, [&](const Gpu& gpu) {
    if (saved.texts.at("level") != "manual") return;
    const char* file = saved.values.at("is_memory") != 0 ? memory_levels_file : core_levels_file;
    const auto levels = levels_in(gpu, file);
    std::string all = "0";
    for (int level = 1; !levels.empty() && level <= levels.rbegin()->first; ++level)
      all += fmt::format(" {}", level);
    host.write_setting(gpu.device / file, all);
  });
}

const Registration<KnobDriver> core_clock_driver{
    {"gpu-clock", find_controls<Scope::die, core_clock_control>}};
const Registration<KnobDriver> memory_clock_driver{
    {"gpu-memory-clock", find_controls<Scope::die, memory_clock_control>}};
const Registration<Restorer> core_restorer{{"gpu-clock-amdgpu", restore_core_limits}};
const Registration<Restorer> memory_restorer{{"gpu-memory-clock-amdgpu", restore_memory_limit}};
const Registration<Restorer> levels_restorer{{"gpu-levels-amdgpu", allow_all_levels}};

}  // namespace
}  // namespace perwatt::amdgpu
