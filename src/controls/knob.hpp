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
  /// Outlasts a renumbering. Two perwatts never hold one device at once.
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
  /// The device, for the user: its CPUs if it has any, else its label.
  std::string label;
  CpuSet cpus;
  std::string driver;
  Span range;
  /// If there are any, the only values that it takes.
  std::vector<double> steps;
  /// What else it would affect, if that is not the job's.
  CpuSet foreign_cpus;
  bool is_shared = false;

  /// The device is restored from the last of these to the first.
  std::function<std::vector<SavedState>()> save;
  /// Adds to the saved states what only a write can find out. It runs once they are journaled, and
  /// the user has heard the notice.
  std::function<void(std::vector<SavedState>&)> probe;
  /// Set if the device may hide a setting, which the probe or the restore would then lose.
  std::optional<std::string> notice;
  std::function<void(double)> set;
  /// The limits in force; none if they cannot be read.
  std::function<std::optional<Span>()> read_back = [] { return std::nullopt; };
  /// A value at which the achieved clock may rightly be higher.
  std::optional<double> boost_step;
  /// Set if the range grows when cpu-boost is switched on. It then ends here at the most.
  std::optional<double> highest_with_boost;
  /// For a power cap: the sensor that meters what it caps, and the time that it averages over.
  std::string capped_sensor;
  Seconds averaging_time{0};
  /// Set if the device forgets a value once perwatt has gone, so that `perwatt set` is refused.
  std::optional<Unavailable> why_not_lasting;
};

/// A hardware knob, on the devices of one vendor or driver. Each registers itself, and several
/// may share a name.
struct Knob {
  std::string_view name;
  const Unit* unit;
  /// Changes nothing. No dials means no such hardware; Unavailable, that it cannot be set.
  /// `host` must outlive the dials.
  Probe<std::vector<DeviceControl>> (*find)(const Host& host);
  Unavailable (*why_absent)(const Host& host);
  /// A wrong value can corrupt results, so perwatt never picks one.
  bool takes_only_explicit_values = false;
};

/// Each name once.
[[nodiscard]] std::vector<Knob> distinct_knobs();

/// Says that only root may do something, as in "change an NVIDIA GPU". A knob that is unavailable
/// for this reason is tried through the helper.
[[nodiscard]] Unavailable needs_root(std::string_view action);
[[nodiscard]] bool is_for_want_of_root(const Unavailable& why);

/// None if this user can write to `file`. `pattern` matches it and its like, on a real host.
[[nodiscard]] std::optional<Unavailable> why_unwritable(const Path& file,
                                                        const std::string& pattern);

[[nodiscard]] Unavailable why_no_gpu(const Host& host);

/// Throws Error if the file does not hold an integer.
[[nodiscard]] std::int64_t read_setting(const Path& file);

/// Writes an integer back. A file that refuses, but holds it anyway, may never have changed.
void restore_setting(const Host& host, const Path& file, std::int64_t value);

/// `saved.device`, which must be a plain file name.
[[nodiscard]] const std::string& device_name(const SavedState& saved);

}  // namespace perwatt
