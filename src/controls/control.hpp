#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controls/knob.hpp"
#include "results/measurement.hpp"

namespace perwatt {

/// One knob on all of the job's devices.
class Control {
 public:
  /// Finds the knob's devices and changes nothing. It is also unavailable if it would affect
  /// others' hardware, the host is read-only, or there is no place for a journal. If this user
  /// lacks the right, it goes through the helper where sudo allows. `host` must outlive the
  /// control.
  [[nodiscard]] static Probe<Control> open(const std::string& name, const Host& host);

  [[nodiscard]] const Knob& knob() const { return knob_; }
  [[nodiscard]] const std::vector<DeviceControl>& devices() const { return devices_; }
  [[nodiscard]] std::string describe() const;
  /// If so, the device controls only describe the helper's, and cannot save or set.
  [[nodiscard]] bool needs_helper() const { return needs_helper_; }

  /// Narrows each device to its allowed span. Returns false if that leaves one with no value.
  [[nodiscard]] bool restrict_to(const std::function<Span(const DeviceControl&)>& allowed);

  /// The driver and the range, without the devices.
  [[nodiscard]] std::string fingerprint() const;

  /// Up to `count` values across the hardware's range, highest first.
  [[nodiscard]] std::vector<double> sample_values(int count) const;
  /// The number that best describes the present state: the upper limit in force.
  [[nodiscard]] double current_value() const;

  /// Lets the range reach `value`, as far as it may once cpu-boost is switched on.
  void allow_with_boost(double value);

  /// Throws InputError if the hardware has no such value. Returns what a user should know of it.
  [[nodiscard]] std::vector<std::string> check(double value) const;
  /// The value closest to `value` that a device takes. Efficiency cores have a lower top clock.
  [[nodiscard]] static double nearest(const DeviceControl& device, double value);

  /// How the limits in force differ from `value`, if they do.
  [[nodiscard]] std::optional<std::string> mismatch(double value) const;
  /// For a power cap, a warning if some device drew more in this run than `value` allows.
  [[nodiscard]] std::optional<std::string> cap_violation(double value,
                                                         const Measurement& run) const;
  /// Whether every device should then run at just that clock.
  [[nodiscard]] bool pins_clock_at(double value) const;

 private:
  Control(Knob knob, std::vector<DeviceControl> devices)
      : knob_(knob), devices_(std::move(devices)) {}

  [[nodiscard]] static Probe<Control> open_directly(const std::string& name, const Host& host);
  [[nodiscard]] const DeviceControl& widest() const;
  [[nodiscard]] std::string span_text(Span span) const;
  [[nodiscard]] std::string choices(double near) const;
  [[nodiscard]] std::string devices_where(
      const std::function<bool(const DeviceControl&)>& test) const;

  Knob knob_;
  std::vector<DeviceControl> devices_;
  bool needs_helper_ = false;
};

}  // namespace perwatt
