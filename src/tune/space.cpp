#include "tune/space.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "tune/sweep.hpp"

namespace perwatt {

namespace {

Effect modelled_effect(const std::string& name) {
  const Effect effect = effect_of(name);
  return effect == Effect::boost ? Effect::unmodelled : effect;
}

}  // namespace

bool same_unmodelled_values(const Setting& a, const Setting& b) {
  return std::ranges::all_of(a, [&](const Choice& choice) {
    return modelled_effect(choice.name) != Effect::unmodelled ||
           choice == *find_choice(b, choice.name);
  });
}

Space::Space(std::vector<Setting> all) : settings(std::move(all)) {
  for (std::size_t a = 0; a < settings[0].size(); ++a) {
    const std::string& name = settings[0][a].name;
    Axis& axis = axes.emplace_back(Axis{name, modelled_effect(name)});
    if (const Knob* knob = find_knob(name)) axis.device = knob->device;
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

std::size_t Space::index_of(const Setting& setting) const {
  return std::ranges::find(settings, setting) - settings.begin();
}

const Axis* Space::find_axis(Effect effect, std::optional<KnobDevice> device) const {
  const auto found = std::ranges::find_if(axes, [&](const Axis& axis) {
    return axis.effect == effect && (!device || axis.device == device);
  });
  return found == axes.end() ? nullptr : &*found;
}

std::vector<Setting> combinations(Setting baseline, const std::vector<Parameter>& parameters) {
  std::vector<Setting> settings{{}};
  for (std::size_t first = 0, end = 0; first < parameters.size(); first = end) {
    end = first + 1;
    while (end < parameters.size() && parameters[end].follows_previous) ++end;
    const std::size_t count = parameters[first].values.size();
    if (settings.size() * count > most_settings) {
      throw InputError(
          fmt::format("These values make over {} combinations. Give fewer.", most_settings));
    }
    std::vector<Setting> longer;
    for (const Setting& start : settings) {
      for (std::size_t value = 0; value < count; ++value) {
        Setting& setting = longer.emplace_back(start);
        for (std::size_t p = first; p < end; ++p) setting.push_back(parameters[p].values[value]);
      }
    }
    settings = std::move(longer);
    // The threads as found need not suit the first of the values that go with them.
    for (std::size_t p = first; p < end && end > first + 1; ++p) {
      if (parameters[p].name == "threads") baseline[p] = parameters[p].values[0];
    }
  }
  // A program may have a default of its own for `threads`, so only hardware counts as the same.
  const auto is_same = [](const Choice& choice, const Choice& found) {
    return choice == found || (is_knob(choice.name) && choice.number == found.number);
  };
  std::erase_if(settings, [&](const Setting& setting) {
    return setting == baseline ||
           (settings.size() > 1 && std::ranges::equal(setting, baseline, is_same));
  });
  settings.insert(settings.begin(), baseline);
  return settings;
}

}  // namespace perwatt
