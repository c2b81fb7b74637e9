#pragma once

#include <string>
#include <vector>

#include "controls/control_session.hpp"
#include "results/setting.hpp"

namespace perwatt {

/// Something to set, with its values: a hardware knob, `threads`, or a name of the user's own
/// that stands in the command as {name}.
struct Parameter {
  std::string name;
  std::vector<Choice> values;
  /// Its values are paired, by position, with those of the parameter before it.
  bool follows_previous = false;
};

/// Whether perwatt itself sets this parameter, which holds for the knobs and for `threads`.
[[nodiscard]] bool is_builtin_parameter(std::string_view name);

/// Throws InputError for a bad value of a knob.
[[nodiscard]] Choice parse_choice(const std::string& name, const std::string& text);

/// Reads each "NAME=V1,V2" or bare "NAME" given with `option`; "A/B=1/2,3/4" gives two parameters
/// whose values go together. Without `is_list` a comma is part of the one value. A name of the
/// user's own must stand in one of the `templates`. Throws InputError for a bad or repeated name or
/// value.
[[nodiscard]] std::vector<Parameter> parse_parameters(const std::vector<std::string>& texts,
                                                      const std::string& option, bool is_list,
                                                      const std::vector<std::string>& templates);

/// Opens the hardware knobs among `parameters`, gives a range of values to those without any, and
/// checks every value, adding to `warnings`. Throws if something cannot be set. If there is a knob,
/// or `changes_machine` in another way, it first undoes what dead runs have left.
[[nodiscard]] Controls resolve_parameters(std::vector<Parameter>& parameters, const Host& host,
                                          bool changes_machine, std::vector<std::string>& warnings);

/// Writes "NAME=V1,V2", as parse_parameters reads it.
[[nodiscard]] std::string listing(const Parameter& parameter);

/// Knobs as they are found, and the user's own parameters at their first values.
[[nodiscard]] Setting baseline_setting(const std::vector<Parameter>& parameters,
                                       const Controls& controls);

}  // namespace perwatt
