#pragma once

#include <string>
#include <vector>

#include "measure/parameters.hpp"
#include "results/setting.hpp"

namespace perwatt {

/// How a knob acts on time and power. No physics applies to a `free` one.
enum class Effect { core_clock, memory_clock, uncore_clock, power_cap, voltage_offset, free };

/// For the name of a knob, or of a sweep's column.
[[nodiscard]] Effect effect_of(const std::string& name);

struct Axis {
  std::string name;
  Effect effect = Effect::free;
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
  /// Null if there is none.
  [[nodiscard]] const Axis* axis_named(std::string_view name) const;

  std::vector<Setting> settings;
  std::vector<Axis> axes;
};

/// The baseline, then every combination of the values but one that only sets the hardware as it
/// was found. Throws InputError if they are too many.
[[nodiscard]] std::vector<Setting> combinations(Setting baseline,
                                                const std::vector<Parameter>& parameters);

/// The model's time and memory grow with the square of this.
constexpr std::size_t most_settings = 1000;

}  // namespace perwatt
