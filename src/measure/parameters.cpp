#include "measure/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backends/cpu/topology.hpp"
#include "controls/recovery.hpp"
#include "core/parse.hpp"
#include "core/suggestion.hpp"
#include "core/text.hpp"
#include "measure/placeholders.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

constexpr std::string_view threads = "threads";
/// How many values a bare knob gets, by the number of parameters, so that the model can take all.
constexpr int values_per_knob[] = {40, 21, 9, 5};

void require_known(const std::string& name, const std::vector<std::string>& templates) {
  if (is_builtin_parameter(name) || has_placeholder(templates, name)) return;
  std::vector<std::string> knobs = knob_names();
  knobs.emplace_back(threads);
  throw InputError(
      fmt::format("'{0}' is not a knob ({1}), and {{{0}}} stands nowhere in the command.{2}", name,
                  join(knobs, ", "), did_you_mean(name, knobs)));
}

void require_values(const Parameter& parameter, const std::string& option, bool is_list,
                    bool is_bare) {
  const Knob* knob = find_knob(parameter.name);
  const bool has_own_range =
      parameter.name == threads || (knob != nullptr && !knob->takes_only_explicit_values);
  if (!parameter.values.empty() || (is_list && is_bare && has_own_range)) return;
  throw InputError(fmt::format("{0} has no value. Write {1} {0}={2}.", parameter.name, option,
                               is_list ? "V1,V2,..." : "VALUE"));
}

/// One name, or several with slashes between them.
std::vector<std::string> joint_names(const std::string& text,
                                     const std::vector<std::string>& templates) {
  std::vector<std::string> names = split(text, '/');
  if (names.size() < 2 || has_placeholder(templates, text)) names = {text};
  for (const std::string& name : names) require_known(name, templates);
  return names;
}

/// One setting of the `names` for each distinct text. A lone name's value may hold slashes.
std::vector<Setting> parse_joint_values(const std::vector<std::string>& names,
                                        const std::vector<std::string>& texts) {
  if (names.size() > 1 && texts.empty())
    throw InputError(
        fmt::format("{} needs its values, as in ranks/threads=1/8,2/4.", join(names, "/")));
  std::vector<Setting> settings;
  for (const std::string& text : texts) {
    const auto parts = names.size() == 1 ? std::vector{text} : split(text, '/');
    if (parts.size() != names.size()) {
      throw InputError(fmt::format("'{}' has {}, and {} needs {}, with slashes between them.", text,
                                   count_of(parts.size(), "value"), join(names, "/"),
                                   names.size()));
    }
    Setting setting;
    for (std::size_t i = 0; i < names.size(); ++i)
      setting.push_back(parse_choice(names[i], parts[i]));
    if (std::ranges::count(settings, setting) == 0) settings.push_back(std::move(setting));
  }
  return settings;
}

void recover_first(const Host& host, std::vector<std::string>& warnings) {
  if (host.is_read_only() || list_journals(host).empty()) return;
  const Restoration recovery = recover(host, Undo::dead_runs);
  std::ranges::copy(recovery.restored, std::back_inserter(warnings));
  std::ranges::copy(recovery.failed, std::back_inserter(warnings));
}

bool may_switch_boost_on(const std::vector<Parameter>& parameters) {
  const auto is_on = [](const Choice& choice) { return choice.number == 1; };
  return std::ranges::any_of(parameters, [&](const Parameter& parameter) {
    return has_effect(parameter.name, Effect::boost) &&
           (parameter.values.empty() || std::ranges::any_of(parameter.values, is_on));
  });
}

Choice knob_choice(const Knob& knob, double value) {
  return {.name = std::string{knob.name}, .text = knob.unit->format(value), .number = value};
}

Choice threads_choice(std::int64_t count) {
  return {std::string{threads}, std::to_string(count), static_cast<double>(count)};
}

/// Every CPU, and the powers of two below that down to an eighth.
std::vector<Choice> sample_thread_counts() {
  const auto cpus = affinity_mask().size();
  std::vector<Choice> counts{threads_choice(static_cast<std::int64_t>(cpus))};
  for (auto count = std::bit_floor(cpus - 1); count * 8 >= cpus; count /= 2) {
    counts.push_back(threads_choice(static_cast<std::int64_t>(count)));
  }
  return counts;
}

}  // namespace

bool is_builtin_parameter(std::string_view name) { return name == threads || is_knob(name); }

Choice parse_choice(const std::string& name, const std::string& text) {
  if (const Knob* knob = find_knob(name)) {
    if (const auto value = knob->unit->parse(text)) return knob_choice(*knob, *value);
    throw InputError(
        fmt::format("'{}' is not a value for {}. Give {}.", text, name, knob->unit->example));
  }
  if (name != threads) return {name, text, parse_number(text)};
  const auto count = parse_integer(text);
  if (!count || *count < 1 || *count > cpu::max_threads) {
    throw InputError(
        fmt::format("'{}' is not a value for threads. Give a whole number from 1 to {}.", text,
                    cpu::max_threads));
  }
  return threads_choice(*count);
}

std::vector<Parameter> parse_parameters(const std::vector<std::string>& texts,
                                        const std::string& option, bool is_list,
                                        const std::vector<std::string>& templates) {
  std::vector<Parameter> parameters;
  for (const std::string& text : texts) {
    const auto equals = std::min(text.find('='), text.size());
    const auto names = joint_names(std::string{trim(text.substr(0, equals))}, templates);
    const auto settings = parse_joint_values(
        names, split(text.substr(std::min(equals + 1, text.size())), is_list ? ',' : '\0'));
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (std::ranges::count(parameters, names[i], &Parameter::name) > 0)
        throw InputError(fmt::format("{} names {} twice.", option, names[i]));
      Parameter& parameter = parameters.emplace_back(Parameter{names[i], {}, i > 0});
      for (const Setting& setting : settings) parameter.values.push_back(setting[i]);
      require_values(parameter, option, is_list, equals == text.size());
    }
  }
  return parameters;
}

Controls resolve_parameters(std::vector<Parameter>& parameters, const Host& host,
                            bool changes_machine, std::vector<std::string>& warnings) {
  if (changes_machine || std::ranges::any_of(parameters, is_knob, &Parameter::name))
    recover_first(host, warnings);
  Controls controls;
  for (Parameter& parameter : parameters) {
    const std::string& name = parameter.name;
    std::vector<Choice>& values = parameter.values;
    if (name == threads && values.empty()) values = sample_thread_counts();
    if (!is_knob(name)) continue;
    auto opened = Control::open(name, host);
    if (const auto* absent = std::get_if<Unavailable>(&opened)) {
      throw Error(fmt::format("Cannot set {}. {}", name, absent->text()));
    }
    Control& control = controls.emplace(name, std::get<Control>(std::move(opened))).first->second;
    if (values.empty()) {
      for (const double value :
           control.sample_values(values_per_knob[std::min<std::size_t>(parameters.size(), 4) - 1]))
        values.push_back(knob_choice(control.knob(), value));
    }
    for (const Choice& value : values) {
      if (may_switch_boost_on(parameters)) control.allow_with_boost(*value.number);
      for (auto& note : control.check(*value.number)) add_once(warnings, std::move(note));
    }
  }
  return controls;
}

std::string listing(const Parameter& parameter) {
  std::string text = parameter.name;
  for (const Choice& value : parameter.values)
    text += (&value == parameter.values.data() ? "=" : ",") + value.text;
  return text;
}

Setting baseline_setting(const std::vector<Parameter>& parameters, const Controls& controls) {
  Setting setting;
  for (const auto& [name, values, follows_previous] : parameters) {
    if (const Knob* knob = find_knob(name)) {
      setting.push_back(knob_choice(*knob, controls.at(name).current_value()));
      setting.back().as_found = true;
    } else if (name == threads) {
      // With the variable unset, the command may have a default of its own, and must get it.
      setting.push_back(threads_choice(cpu::thread_count(0)));
      setting.back().as_found = environment_variable("OMP_NUM_THREADS") != setting.back().text;
    } else {
      setting.push_back(values.front());
    }
  }
  return setting;
}

}  // namespace perwatt
