#pragma once

#include <string>
#include <vector>

#include "controls/knob.hpp"
#include "measure/parameters.hpp"
#include "results/setting.hpp"

namespace perwatt {

/// Whether two settings agree in every parameter that the physical model does not describe.
[[nodiscard]] bool same_unmodelled_values(const Setting& a, const Setting& b);

/// One parameter of the search space.
struct Axis {
  std::string name;
  /// Boost is `unmodelled` here, since the physical model has no term for it.
  Effect effect = Effect::unmodelled;
  /// Only a knob has a device. A sweep's column does not say which it was.
  std::optional<KnobDevice> device;
  /// Its value in each setting. Values that are not all numbers are numbered as they come.
  std::vector<double> values;
  bool is_ordered = true;
  double lowest = 0;
  double highest = 0;
};

/// The settings that a tuning may try, the baseline first. All name the same knobs in one order.
struct Space {
  explicit Space(std::vector<Setting> all);

  [[nodiscard]] std::size_t size() const { return settings.size(); }
  /// The setting must be one of the space's.
  [[nodiscard]] std::size_t index_of(const Setting& setting) const;
  /// The first axis with this effect, on `device` if that is given, or null.
  [[nodiscard]] const Axis* find_axis(Effect effect, std::optional<KnobDevice> device = {}) const;

  std::vector<Setting> settings;
  std::vector<Axis> axes;
};

/// Lists the baseline and then every combination of the values, except one that only repeats the
/// hardware as found. Throws InputError if there are too many.
[[nodiscard]] std::vector<Setting> combinations(Setting baseline,
                                                const std::vector<Parameter>& parameters);

/// The model's time and memory grow with the square of this.
constexpr std::size_t most_settings = 1000;

}  // namespace perwatt
