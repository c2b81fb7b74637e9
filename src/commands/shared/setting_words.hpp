#pragma once

#include <string>

#include "report/field.hpp"

namespace perwatt::report {

/// The unit of a knob's numbers in results. It is empty for a count or a user's parameter.
[[nodiscard]] std::string knob_unit(const std::string& knob);
[[nodiscard]] std::string knob_value(const std::string& knob, const Field& value);
/// Such as "cpu-clock=2.1GHz, threads=4", as on a command line.
[[nodiscard]] std::string setting_text(const Field& setting);

}  // namespace perwatt::report
