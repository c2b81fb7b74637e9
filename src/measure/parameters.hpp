#pragma once

#include <string>
#include <vector>

#include "controls/control_session.hpp"
#include "measure/child.hpp"
#include "results/setting.hpp"

namespace perwatt {

/// Something to set, with its values: a hardware knob, `threads`, or a name of the user's own
/// that stands in the command as {name}.
struct Parameter {
  std::string name;
  std::vector<Choice> values;
};

/// Reads each "NAME=V1,V2" or bare "NAME" given with `option`. Without `is_list` a comma is part
/// of the one value. Throws InputError for a bad or repeated name or value.
[[nodiscard]] std::vector<Parameter> parse_parameters(const std::vector<std::string>& texts,
                                                      const std::string& option, bool is_list,
                                                      const std::vector<std::string>& command);

/// Opens the hardware knobs among `parameters`, gives a range of values to those without any, and
/// checks every value, adding to `warnings`. Changes nothing, and throws if something cannot be
/// set.
[[nodiscard]] Controls resolve_parameters(std::vector<Parameter>& parameters, const Host& host,
                                          Reach reach, std::vector<std::string>& warnings);

/// Knobs as they are found, and the user's own parameters at their first values.
[[nodiscard]] Setting baseline_setting(const std::vector<Parameter>& parameters,
                                       const Controls& controls);

/// The command with each {name} filled in, and OMP_NUM_THREADS. A value stays within its word.
[[nodiscard]] Invocation invocation_for(const std::vector<std::string>& command,
                                        const Setting& setting);

}  // namespace perwatt
