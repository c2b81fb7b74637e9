#pragma once

#include <map>

#include "commands/shared/setting_words.hpp"
#include "report/section.hpp"

namespace perwatt::report {

/// A run at one setting, or what the model expects there.
struct Sample {
  /// Maps each knob to its value.
  Field setting;
  Number time;
  Number energy;
  /// The 95% intervals of a prediction, as low and high.
  std::vector<double> time_interval;
  std::vector<double> energy_interval;
  /// The regions had settings of their own, so it has no place on a knob's axis.
  bool is_by_region = false;
};

/// Times and energies of equal work at several settings.
struct Sweep {
  std::vector<Sample> runs;
  std::vector<Sample> predictions;
  Sample baseline;
  std::optional<Sample> choice;
  Number time_limit;
  /// What the legends call the runs.
  std::string run_name = "Measured";
  /// The colours of the map show energy rather than time.
  bool maps_energy = true;
  /// With the unit "%", the samples are changes from the baseline.
  Axis time{"Time", "s"};
  Axis energy{"Energy", "J"};
  /// For knobs whose own names say too little.
  std::map<std::string, Axis> knob_axes;
};

/// Energy and time against each knob, the time-energy front, and the map of two knobs.
[[nodiscard]] std::vector<Chart> sweep_charts(Sweep sweep);

/// The knobs that vary among the runs.
[[nodiscard]] std::vector<std::string> knobs_of(const Sweep& sweep);
/// Every value that the knob takes; numbers in ascending order.
[[nodiscard]] std::vector<Field> values_of(const Sweep& sweep, const std::string& knob);

}  // namespace perwatt::report
