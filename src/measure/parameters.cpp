#include "measure/parameters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backends/cpu/topology.hpp"
#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

constexpr std::string_view threads = "threads";

/// One pass, so that braces within a value stay as they are. ${name} is the shell's.
std::string fill_in(const std::string& word, const Setting& setting) {
  std::string filled;
  for (std::size_t at = 0; at < word.size(); ++at) {
    const bool may_open = word[at] == '{' && (at == 0 || word[at - 1] != '$');
    const auto named = std::ranges::find_if(setting, [&](const Choice& choice) {
      return may_open && word.compare(at + 1, choice.name.size() + 1, choice.name + "}") == 0;
    });
    if (named == setting.end()) {
      filled += word[at];
    } else {
      filled += named->text;
      at += named->name.size() + 1;
    }
  }
  return filled;
}

void require_known(const std::string& name, const std::vector<std::string>& command) {
  const auto has_it = [&](const std::string& word) { return fill_in(word, {{name}}) != word; };
  if (name == threads || Registration<Knob>::find(name) != nullptr ||
      (!name.empty() && std::ranges::any_of(command, has_it))) {
    return;
  }
  std::string knobs;
  for (const Knob& knob : Registration<Knob>::all()) knobs += fmt::format("{}, ", knob.name);
  throw InputError(
      fmt::format("'{0}' is not a knob ({1}threads), and {{{0}}} stands nowhere in "
                  "the command.",
                  name, knobs));
}

Choice knob_choice(const Knob& knob, double value) {
  return {.name = std::string{knob.name}, .text = knob.format(value), .number = value};
}

Choice threads_choice(std::int64_t count) {
  return {std::string{threads}, std::to_string(count), static_cast<double>(count)};
}

Choice parse_choice(const std::string& name, const std::string& text) {
  if (const Knob* knob = Registration<Knob>::find(name))
    return knob_choice(*knob, knob->parse(text));
  if (name != threads) return {name, text, parse_number(text)};
  const auto count = parse_integer(text);
  if (!count || *count < 1 || *count > cpu::max_threads) {
    throw InputError(
        fmt::format("'{}' is not a value for threads. Give a whole number from 1 to {}.", text,
                    cpu::max_threads));
  }
  return threads_choice(*count);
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

std::vector<Parameter> parse_parameters(const std::vector<std::string>& texts,
                                        const std::string& option, bool is_list,
                                        const std::vector<std::string>& command) {
  std::vector<Parameter> parameters;
  for (const std::string& text : texts) {
    const auto equals = std::min(text.find('='), text.size());
    Parameter parameter{std::string{trim(text.substr(0, equals))}};
    const std::string& name = parameter.name;
    require_known(name, command);
    if (std::ranges::find(parameters, name, &Parameter::name) != parameters.end()) {
      throw InputError(fmt::format("{} names {} twice.", option, name));
    }
    const std::string values = text.substr(std::min(equals + 1, text.size()));
    for (const auto& value : split(values, is_list ? ',' : '\0')) {
      const Choice choice = parse_choice(name, value);
      if (std::ranges::count(parameter.values, choice) == 0) parameter.values.push_back(choice);
    }
    const bool has_own_range = name == threads || Registration<Knob>::find(name) != nullptr;
    if (parameter.values.empty() && !(is_list && has_own_range && equals == text.size())) {
      throw InputError(fmt::format("{0} has no value. Write {1} {0}={2}.", name, option,
                                   is_list ? "V1,V2,..." : "VALUE"));
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

Controls resolve_parameters(std::vector<Parameter>& parameters, const Host& host, Reach reach,
                            std::vector<std::string>& warnings) {
  Controls controls;
  for (auto& [name, values] : parameters) {
    if (name == threads && values.empty()) values = sample_thread_counts();
    const Knob* knob = Registration<Knob>::find(name);
    if (knob == nullptr) continue;
    auto opened = open_control(*knob, host, reach);
    if (const auto* absent = std::get_if<Unavailable>(&opened)) {
      throw Error(fmt::format("Cannot set {}. {}", name, absent->text()));
    }
    const auto& control = controls[name] = std::get<std::unique_ptr<Control>>(std::move(opened));
    if (values.empty()) {
      for (const double value : control->sample_values())
        values.push_back(knob_choice(*knob, value));
    }
    for (const Choice& value : values) {
      std::ranges::move(control->check(*value.number), std::back_inserter(warnings));
    }
  }
  return controls;
}

Setting baseline_setting(const std::vector<Parameter>& parameters, const Controls& controls) {
  Setting setting;
  for (const auto& [name, values] : parameters) {
    if (const Knob* knob = Registration<Knob>::find(name)) {
      setting.push_back(knob_choice(*knob, controls.at(name)->current_value()));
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

Invocation invocation_for(const std::vector<std::string>& command, const Setting& setting) {
  Invocation invocation;
  for (const std::string& word : command) invocation.command.push_back(fill_in(word, setting));
  if (const Choice* count = find_choice(setting, threads); count != nullptr && !count->as_found) {
    invocation.environment["OMP_NUM_THREADS"] = count->text;
  }
  return invocation;
}

}  // namespace perwatt
