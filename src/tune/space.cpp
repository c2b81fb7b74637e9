#include "tune/space.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"

namespace perwatt {

Effect effect_of(const std::string& name) {
  constexpr std::pair<std::string_view, Effect> effects[] = {
      {"cpu-clock", Effect::core_clock},
      {"gpu-clock", Effect::core_clock},
      {"core_mhz", Effect::core_clock},
      {"gpu-memory-clock", Effect::memory_clock},
      {"mem_mhz", Effect::memory_clock},
      {"uncore-clock", Effect::uncore_clock},
      {"uncore_mhz", Effect::uncore_clock},
      {"cpu-cap", Effect::power_cap},
      {"gpu-cap", Effect::power_cap},
      {"power_cap_w", Effect::power_cap},
      {"gpu-voltage-offset", Effect::voltage_offset}};
  for (const auto& [knob, effect] : effects) {
    if (knob == name) return effect;
  }
  return Effect::free;
}

Space::Space(std::vector<Setting> all) : settings(std::move(all)) {
  for (std::size_t a = 0; a < settings[0].size(); ++a) {
    Axis& axis = axes.emplace_back(Axis{settings[0][a].name, effect_of(settings[0][a].name)});
    axis.is_ordered =
        std::ranges::all_of(settings, [&](const Setting& s) { return s[a].number.has_value(); });
    std::vector<std::string> texts;
    for (const Setting& setting : settings) {
      add_once(texts, setting[a].text);
      axis.values.push_back(
          axis.is_ordered
              ? *setting[a].number
              : static_cast<double>(std::ranges::find(texts, setting[a].text) - texts.begin()));
    }
    axis.lowest = std::ranges::min(axis.values);
    axis.highest = std::ranges::max(axis.values);
  }
}

std::vector<Setting> combinations(const Setting& baseline,
                                  const std::vector<Parameter>& parameters) {
  std::vector<Setting> settings{{}};
  for (const Parameter& parameter : parameters) {
    if (settings.size() * parameter.values.size() > most_settings) {
      throw InputError(
          fmt::format("These values make over {} combinations. Give fewer.", most_settings));
    }
    std::vector<Setting> longer;
    for (const Setting& start : settings) {
      for (const Choice& value : parameter.values) longer.emplace_back(start).push_back(value);
    }
    settings = std::move(longer);
  }
  std::erase(settings, baseline);
  settings.insert(settings.begin(), baseline);
  return settings;
}

}  // namespace perwatt
