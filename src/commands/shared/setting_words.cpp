#include "commands/shared/setting_words.hpp"

#include "controls/knob.hpp"
#include "report/words.hpp"

namespace perwatt::report {

std::string knob_unit(const std::string& knob) {
  if (const Knob* known = find_knob(knob)) return std::string{known->unit->symbol};
  // The columns of a sweep end in their units.
  if (knob.ends_with("_mhz")) return "MHz";
  return knob.ends_with("_cap_w") ? "W" : "";
}

std::string knob_value(const std::string& knob, const Field& value) {
  if (!value.is_number()) return value.text();
  const Knob* known = find_knob(knob);
  return known == nullptr ? value.as_written() : known->unit->format(value.number());
}

std::string setting_text(const Field& setting) {
  std::vector<std::string> parts;
  for (const auto& [knob, value] : setting.members())
    parts.push_back(knob + "=" + knob_value(knob, value));
  return listed(parts);
}

}  // namespace perwatt::report
