#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "controls/units.hpp"
#include "core/host.hpp"
#include "core/probe.hpp"
#include "core/units.hpp"

namespace perwatt {

/// What it takes to put one device back. It names no path: the restorer works that out again.
struct SavedState {
  /// The name of its Restorer.
  std::string kind;
  /// An ID that stays the same if devices are renumbered. Two perwatts never hold one device at
  /// once.
  std::string device;
  std::map<std::string, std::int64_t> values;
  std::map<std::string, std::string> texts;
  /// The old setting cannot be read, so restoring resets it.
  bool is_reset = false;

  bool operator==(const SavedState&) const = default;
};

/// A device cannot be set or restored until it is online again.
class DeviceOffline : public Error {
 public:
  using Error::Error;
};

/// Puts back one kind of SavedState. Each registers itself.
struct Restorer {
  std::string_view name;
  /// Throws if the device is not as it was afterwards. It may be called again.
  void (*restore)(const Host& host, const SavedState& saved);
};

struct Span {
  double lowest = 0;
  double highest = 0;
};

/// One knob on one device. Values are in the knob's unit.
struct DeviceControl {
  /// Messages name the device by its CPUs if it has any, and else by its label.
  std::string label;
  CpuSet cpus;
  std::string driver;
  Span range;
  /// If there are any, the only values that it takes.
  std::vector<double> steps;
  /// The CPUs of other jobs that a change would also affect.
  CpuSet foreign_cpus;
  bool is_shared = false;

  /// Reads the present state. The states are restored from the last to the first.
  std::function<std::vector<SavedState>()> save;
  /// Adds to the saved states what only a write can find out. It runs once they are journaled, and
  /// the user has heard the notice.
  std::function<void(std::vector<SavedState>&)> probe;
  /// A warning if the device may hide a setting, which the probe or the restore would then lose.
  std::optional<std::string> notice;
  std::function<void(double)> set;
  /// The limits in force; none if they cannot be read.
  std::function<std::optional<Span>()> read_back = [] { return std::nullopt; };
  /// A value at which the achieved clock may rightly be higher.
  std::optional<double> boost_step;
  /// If the range grows when cpu-boost is switched on, it ends here at the most.
  std::optional<double> highest_with_boost;
  /// For a power cap: the sensor that meters what it caps, and the time that it averages over.
  std::string capped_sensor;
  Seconds averaging_time{0};
  /// This is set if the device forgets a value once perwatt ends, so that `perwatt set` is refused.
  std::optional<Unavailable> why_not_lasting;
};

enum class KnobDevice { cpu, gpu };

/// What a knob changes physically. A user's own parameter is `unmodelled`.
enum class Effect {
  core_clock,
  memory_clock,
  uncore_clock,
  power_cap,
  voltage_offset,
  boost,
  unmodelled
};

/// What a hardware knob is, whichever driver sets it. Each registers itself once.
struct Knob {
  std::string_view name;
  const Unit* unit;
  KnobDevice device;
  Effect effect;
  /// Explains why no driver has found a device.
  Unavailable (*why_absent)(const Host& host);
  /// The names of the gauges that show a clock's achieved value end in this.
  std::string_view gauge_suffix;
  /// A driver may be unable to show the site's limits, so the site's file can declare them.
  bool may_hide_limits = false;
  /// A wrong value can corrupt results, so perwatt never picks one.
  bool takes_only_explicit_values = false;
};

/// One vendor's or driver's way to set the knob of that name. Each registers itself.
struct KnobDriver {
  std::string_view name;
  /// Changes nothing. An empty list means that there is no such hardware, and Unavailable that it
  /// cannot be set. `host` must outlive the controls.
  Probe<std::vector<DeviceControl>> (*find)(const Host& host);
};

[[nodiscard]] const std::vector<Knob>& all_knobs();
[[nodiscard]] std::vector<std::string> knob_names();
/// Returns null for any other name, such as `threads` or a user's own parameter.
[[nodiscard]] const Knob* find_knob(std::string_view name);
[[nodiscard]] bool is_knob(std::string_view name);
/// Whether the name is that of a knob with this effect.
[[nodiscard]] bool has_effect(std::string_view name, Effect effect);

/// Says that only root may do something, as in "change an NVIDIA GPU". A knob that is unavailable
/// for this reason is tried through the helper.
[[nodiscard]] Unavailable needs_root(std::string_view action);
[[nodiscard]] bool is_for_want_of_root(const Unavailable& why);

/// Returns nothing if this user can write to `file`. `pattern` matches all such files on a real
/// host.
[[nodiscard]] std::optional<Unavailable> why_unwritable(const Path& file,
                                                        const std::string& pattern);

[[nodiscard]] Unavailable no_control_in_virtual_machine();

/// Throws Error if the file does not hold an integer.
[[nodiscard]] std::int64_t read_setting(const Path& file);

/// Writes an integer back. A failed write is no error if the file holds that value anyway.
void restore_setting(const Host& host, const Path& file, std::int64_t value);

/// Returns `saved.device`, and throws Error unless that is a plain file name.
[[nodiscard]] const std::string& device_name(const SavedState& saved);

}  // namespace perwatt
