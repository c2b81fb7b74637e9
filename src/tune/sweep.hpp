#pragma once

#include <optional>
#include <string>
#include <vector>

#include "controls/knob.hpp"
#include "core/file.hpp"
#include "tune/tuning.hpp"

namespace perwatt {

/// The effect of a knob or of a sweep's column. Any other name is `unmodelled`.
[[nodiscard]] Effect effect_of(const std::string& name);

/// The column that holds a knob's values in a sweep, given the knob's name or the column's own.
[[nodiscard]] std::optional<std::string> sweep_column(const std::string& knob);

/// One workload's rows, highest setting first. A setting has the columns that vary, and rows with
/// the same one are averaged. The name may be left out if the file has one workload.
/// Throws InputError with the file and the line.
[[nodiscard]] std::vector<Trial> read_sweep(const Path& file,
                                            const std::optional<std::string>& workload);

/// The trials that did not fail, scaled to the baseline's work. A knob that has no column goes
/// into the workload's name.
[[nodiscard]] std::string sweep_csv(const Tuning& tuning, const std::string& workload);

}  // namespace perwatt
