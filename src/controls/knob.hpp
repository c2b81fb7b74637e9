#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/host.hpp"
#include "core/probe.hpp"

namespace perwatt {

/// What it takes to put one device back. It names no path: the knob works that out again, so a
/// journal cannot direct a write anywhere else.
struct SavedState {
  std::string knob;
  std::string device;
  std::map<std::string, std::int64_t> values;
};

/// A hardware knob, opened on the devices of this job. Values are in the unit of the results.
class Control {
 public:
  virtual ~Control() = default;

  [[nodiscard]] virtual std::string describe() const = 0;
  /// A few values across the hardware's range, highest first.
  [[nodiscard]] virtual std::vector<double> sample_values() const = 0;
  /// The number that best describes the present state.
  [[nodiscard]] virtual double current_value() const = 0;

  /// Throws InputError if the hardware has no such value. Returns what a user should know of it.
  [[nodiscard]] virtual std::vector<std::string> check(double value) const = 0;

  [[nodiscard]] virtual std::vector<SavedState> save() const = 0;
  /// Returns once the value reads back, or has had time to. Throws Error if a write fails.
  virtual void apply(double value) = 0;
  /// How the hardware differs from `value`, if it does.
  [[nodiscard]] virtual std::optional<std::string> mismatch(double value) const = 0;
};

/// How far a knob may reach.
enum class Reach { job, whole_node };

/// One kind of hardware setting. Each registers itself.
struct Knob {
  std::string_view name;
  /// Throws InputError, with an example.
  double (*parse)(std::string_view text);
  /// Text that `parse` reads back.
  std::string (*format)(double value);
  /// Changes nothing. `host` must outlive the control.
  Probe<std::unique_ptr<Control>> (*open)(const Host& host, Reach reach);
  /// Throws Error if the device is not as it was afterwards.
  void (*restore)(const Host& host, const SavedState& saved);
};

}  // namespace perwatt
