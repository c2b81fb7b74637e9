// The core and memory clocks of NVIDIA's GPUs. NVML can lock them, but cannot say whether they are
// locked already. So a site's own lock is either declared in its file, or guessed from the clock.

#include <algorithm>
#include <cmath>

#include "controls/journal.hpp"
#include "controls/nvidia_gpu.hpp"
#include "controls/site_file.hpp"
#include "core/registry.hpp"
#include "core/wait.hpp"

namespace perwatt::nvml {
namespace {

constexpr unsigned max_clocks = 512;
/// The values of nvmlDeviceArchitecture_t.
constexpr unsigned volta = 5;
constexpr unsigned ampere = 7;
constexpr unsigned hopper = 9;
/// A GPU's clock takes a moment to fall after its last program has ended.
constexpr Seconds time_to_wind_down{3};
/// A GPU need not rest at the lowest clock that it lists, but it rests below this share of the top.
constexpr double resting_share = 0.25;

struct Lock {
  const char* knob;
  const char* kind;
  int domain;
  const char* take;
  const char* reset;
};

constexpr Lock core_lock{.knob = "gpu-clock",
                         .kind = "gpu-clock-nvml",
                         .domain = graphics_clock,
                         .take = "nvmlDeviceSetGpuLockedClocks",
                         .reset = "nvmlDeviceResetGpuLockedClocks"};
constexpr Lock memory_lock{.knob = "gpu-memory-clock",
                           .kind = "gpu-memory-clock-nvml",
                           .domain = memory_clock,
                           .take = "nvmlDeviceSetMemoryLockedClocks",
                           .reset = "nvmlDeviceResetMemoryLockedClocks"};

/// The clocks that an NVML function lists, with the highest first.
template <class... Arguments>
std::vector<double> clock_list(const Handle& handle, const char* function, Arguments... arguments) {
  std::vector<unsigned> list(max_clocks);
  unsigned count = max_clocks;
  if (handle.library->call(function, handle.gpu.device, arguments..., &count, list.data()) !=
      success)
    return {};
  list.resize(std::min(count, max_clocks));
  std::ranges::sort(list, std::greater{});
  return {list.begin(), list.end()};
}

/// Every GPU lists its clocks, whether or not it can lock them. Hopper locks its memory clock only
/// when the driver next loads.
std::vector<double> lockable_clocks(const Handle& handle, const Lock& lock) {
  const auto generation = handle.get("nvmlDeviceGetArchitecture").value_or(ampere);
  const auto memory = clock_list(handle, "nvmlDeviceGetSupportedMemoryClocks");
  if (lock.domain == memory_clock)
    return generation < ampere || generation == hopper ? std::vector<double>{} : memory;
  if (memory.empty() || generation < volta) return {};
  return clock_list(handle, "nvmlDeviceGetSupportedGraphicsClocks",
                    static_cast<unsigned>(memory[0]));
}

/// Whether a program has the GPU open, and so may keep its clock up. None if NVML does not say.
std::optional<bool> has_programs(const Handle& handle) {
  std::optional<bool> answer;
  for (const char* function :
       {"nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetGraphicsRunningProcesses_v3"}) {
    unsigned count = 0;
    const int status =
        handle.library->call(function, handle.gpu.device, &count, static_cast<void*>(nullptr));
    if (status == insufficient_size) return true;
    if (status == success) answer = false;
  }
  return answer;
}

/// The clock of an idle GPU, unless it could idle there without a lock. It could at a low clock,
/// and, while the driver calls it idle, at the application clock. HBM always idles at its highest.
std::optional<unsigned> raised_idle_clock(const Handle& handle, const Lock& lock, Span range) {
  const bool is_called_idle = (handle.library->clock_reasons(handle.gpu.device) & idle_reason) != 0;
  const auto clock = handle.get("nvmlDeviceGetClockInfo", lock.domain);
  if (has_programs(handle).value_or(!is_called_idle) || !clock) return std::nullopt;
  if (*clock <= std::max(range.lowest, range.highest * resting_share)) return std::nullopt;
  if (lock.domain == memory_clock && *clock >= range.highest * 0.99) return std::nullopt;
  if (is_called_idle && clock == handle.get("nvmlDeviceGetApplicationsClock", lock.domain))
    return std::nullopt;
  return clock;
}

/// Guesses that a GPU is locked if it stays at a raised clock while idle. That is not tried without
/// persistence mode, where no lock outlasts its owner, nor under MIG, which keeps the clocks up.
std::optional<Unavailable> why_seems_locked(const Handle& handle, const Lock& lock, Span range) {
  if (!handle.keeps_settings() || handle.gpu.is_partitioned) return std::nullopt;
  const auto clock = raised_idle_clock(handle, lock, range);
  const auto has_moved = [&] { return raised_idle_clock(handle, lock, range) != clock; };
  if (!clock || wait_until(has_moved, time_to_wind_down, Seconds{0.05})) return std::nullopt;
  return Unavailable{
      fmt::format("{} stays at {} MHz while it is idle, so it seems to be locked already. NVML "
                  "cannot read a lock, and perwatt could not put it back.",
                  handle.gpu.name, *clock),
      fmt::format(
          R"(An administrator can state the lock under [declared] in {0}, as {1} = "{2}MHz", )"
          R"(or as {1} = "none" if there is none.)",
          site_file_path, lock.knob, *clock)};
}

Probe<DeviceControl> lock_control(const Handle& handle, const Lock& lock) {
  auto steps = lockable_clocks(handle, lock);
  if (steps.empty()) return handle.why_not_offered();
  if (auto why = handle.why_blocked()) return *why;
  const Span range{steps.back(), steps.front()};
  const auto declared = read_site_file(*handle.host).declared;
  const bool is_ours = std::ranges::count(journaled_states(*handle.host, handle.gpu.uuid),
                                          std::string{lock.kind}, &SavedState::kind) > 0;
  // What an earlier perwatt has set cannot be read either.
  SavedState found{.kind = lock.kind,
                   .device = handle.gpu.uuid,
                   .is_reset = is_ours || !declared.contains(lock.knob)};
  if (declared.contains(lock.knob)) {
    const auto [lowest, highest] = declared.at(lock.knob);
    if (lowest || highest) {
      found.values = {{"min_mhz", std::llround(lowest.value_or(range.lowest))},
                      {"max_mhz", std::llround(highest.value_or(range.highest))}};
    }
    const double limit = std::max(highest.value_or(range.highest), range.lowest);
    std::erase_if(steps, [&](double step) { return step > limit; });
  } else if (auto why = is_ours ? std::nullopt : why_seems_locked(handle, lock, range)) {
    return *why;
  }
  return DeviceControl{.range = {steps.back(), steps.front()},
                       .steps = steps,
                       .save = [found] { return std::vector{found}; },
                       .set =
                           [handle, lock](double value) {
                             const auto clock = static_cast<unsigned>(value);
                             handle.change(lock.take, clock, clock);
                           }};
}

template <const Lock& lock>
Probe<std::vector<DeviceControl>> find_locks(const Host& host) {
  return find_controls(host, [](const Handle& handle) { return lock_control(handle, lock); });
}

template <const Lock& lock>
void restore_lock(const Host& host, const SavedState& saved) {
  const Handle handle = handle_of(host, saved);
  if (saved.values.empty()) {
    handle.change(lock.reset);
  } else {
    handle.change(lock.take, static_cast<unsigned>(saved.values.at("min_mhz")),
                  static_cast<unsigned>(saved.values.at("max_mhz")));
  }
}

const Registration<KnobDriver> core_driver{{core_lock.knob, find_locks<core_lock>}};
const Registration<KnobDriver> memory_driver{{memory_lock.knob, find_locks<memory_lock>}};
const Registration<Restorer> core_restorer{{core_lock.kind, restore_lock<core_lock>}};
const Registration<Restorer> memory_restorer{{memory_lock.kind, restore_lock<memory_lock>}};

}  // namespace
}  // namespace perwatt::nvml
