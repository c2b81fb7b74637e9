#include "results/setting.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace perwatt {

const Choice* find_choice(const Setting& setting, std::string_view name) {
  const auto found = std::ranges::find(setting, name, &Choice::name);
  return found == setting.end() ? nullptr : &*found;
}

std::string describe(const Setting& setting) {
  std::vector<std::string> parts;
  for (const Choice& choice : setting) {
    parts.push_back(choice.name + (choice.as_found ? " as found" : "=" + choice.text));
  }
  return join(parts, ", ");
}

}  // namespace perwatt
