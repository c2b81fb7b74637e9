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
  /// Changes nothing. Unavailable too if the knob would reach beyond the job, the host is
  /// read-only, or there is no place for a journal. Where this user lacks the right, it goes
  /// through the helper if sudo allows that. `host` must outlive the control.
  [[nodiscard]] static Probe<Control> open(const std::string& name, const Host& host);

  [[nodiscard]] const Knob& knob() const { return knob_; }
  [[nodiscard]] const std::vector<DeviceControl>& dials() const { return dials_; }
  [[nodiscard]] std::string describe() const;
  /// Its dials then only describe those of the helper.
  [[nodiscard]] bool needs_helper() const { return needs_helper_; }

  /// Takes from each dial the values outside its span. False if that leaves one with none.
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
  /// The value that a dial gets: the small cores of a mixed processor stop short.
  [[nodiscard]] static double nearest(const DeviceControl& dial, double value);

  /// How the limits in force differ from `value`, if they do.
  [[nodiscard]] std::optional<std::string> mismatch(double value) const;
  /// For a power cap: names a device that drew more in this run than `value` allows, if any did.
  [[nodiscard]] std::optional<std::string> overdraft(double value, const Measurement& run) const;
  /// Whether every device should then run at just that clock.
  [[nodiscard]] bool pins_clock_at(double value) const;

 private:
  Control(Knob knob, std::vector<DeviceControl> dials) : knob_(knob), dials_(std::move(dials)) {}

  [[nodiscard]] static Probe<Control> open_directly(const std::string& name, const Host& host);
  [[nodiscard]] const DeviceControl& widest() const;
  [[nodiscard]] std::string span_text(Span span) const;
  [[nodiscard]] std::string choices(double near) const;
  [[nodiscard]] std::string devices_where(
      const std::function<bool(const DeviceControl&)>& test) const;

  Knob knob_;
  std::vector<DeviceControl> dials_;
  bool needs_helper_ = false;
};

}  // namespace perwatt
