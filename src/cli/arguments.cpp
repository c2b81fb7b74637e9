#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "cli/command.hpp"
#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt::cli {
namespace {

class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* app, std::string name) const override {
    const Command* command = Registration<Command>::find(app->get_name());
    if (command == nullptr) return fmt::format("Usage: {} SUBCOMMAND [OPTIONS]\n", name);
    return fmt::format("Usage: {} [OPTIONS] {}\n", name,
                       command->wraps != Wraps::never ? "-- COMMAND..." : command->operands);
  }
};

void check_operands(const Command& command, const std::vector<std::string>& unknown,
                    const std::vector<std::string>& wrapped) {
  const std::string see_help = fmt::format("See perwatt {} --help.", command.name);
  for (const std::string& word : unknown) {
    if (word.starts_with('-'))
      throw InputError(fmt::format("{} has no option {}. {}", command.name, word, see_help));
    if (command.wraps != Wraps::never) break;
  }
  if (!command.operands.empty() && wrapped.empty()) {
    if (unknown.empty())
      throw InputError(fmt::format("{} takes {}. {}", command.name, command.operands, see_help));
    return;
  }
  if (wrapped.empty() && (command.wraps == Wraps::always ||
                          (command.wraps == Wraps::optionally && !unknown.empty()))) {
    throw InputError(
        fmt::format("Put the command to run after --, as in: perwatt {} [OPTIONS] -- {}",
                    command.name, unknown.empty() ? "./app" : shell_words(unknown)));
  }
  if (!unknown.empty() || (command.wraps == Wraps::never && !wrapped.empty())) {
    throw InputError(fmt::format("'{}' was not expected. {}",
                                 (unknown.empty() ? wrapped : unknown)[0], see_help));
  }
}

void list_if_documented(CLI::Option* option) {
  if (option->get_description().empty()) option->group("");
}

}  // namespace

void Arguments::flag(const char* name, bool& value, const char* help) {
  list_if_documented(app_.add_flag(name, value, std::string{help}));
}

void Arguments::text(const char* name, const char* placeholder, std::optional<std::string>& value,
                     const char* help) {
  const auto keep = [name, &value](const std::string& given) {
    if (given.empty()) throw InputError(fmt::format("{} is empty.", name));
    value = given;
  };
  list_if_documented(
      app_.add_option_function<std::string>(name, keep, help)->type_name(placeholder));
}

void Arguments::texts(const char* name, const char* placeholder, std::vector<std::string>& values,
                      const char* help) {
  app_.add_option(name, values, help)->type_name(placeholder)->allow_extra_args(false);
}

void Arguments::integer(const char* name, long& value, long least, long most, const char* help) {
  // CLI11 would read 010 as octal.
  const auto keep = [=, &value](const std::string& given) {
    const auto number = parse_integer(given);
    if (!number || *number < least || *number > most) {
      throw InputError(fmt::format("{} takes a whole number from {} to {}, not '{}'.", name, least,
                                   most, given));
    }
    value = *number;
  };
  app_.add_option_function<std::string>(name, keep, help)->type_name("N");
}

Ending dispatch(std::vector<std::string> words) {
  const auto separator = std::ranges::find(words, "--");
  const std::vector<std::string> wrapped{separator + (separator == words.end() ? 0 : 1),
                                         words.end()};
  words.erase(separator, words.end());

  CLI::App app{"How fast, and for how many joules, does this machine do real work?", "perwatt"};
  app.formatter(std::make_shared<HelpFormatter>());
  app.set_version_flag("--version", "perwatt " PERWATT_VERSION);
  app.allow_extras()->require_subcommand(0, 1);
  std::optional<std::string> json;
  std::map<std::string, Action> actions;
  for (const Command& command : Registration<Command>::all()) {
    CLI::App* options = app.add_subcommand(std::string{command.name}, std::string{command.summary});
    options->footer(fmt::format("Examples:\n{}", command.examples));
    Arguments arguments{*options};
    actions[options->get_name()] = command.declare(arguments);
    arguments.text("--json", "FILE", json, "Also write the result to FILE");
  }
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return {app.exit(error)};
    throw InputError(fmt::format("{}. See --help.", error.what()));
  }
  const auto unknown = app.remaining(true);
  if (app.get_subcommands().empty()) {
    const auto fault =
        unknown.empty() ? "Name a subcommand" : "There is no subcommand " + unknown[0];
    throw InputError(fmt::format("{}.\n\n{}", fault, trim(app.help())));
  }
  const std::string name = app.get_subcommands().front()->get_name();
  check_operands(*Registration<Command>::find(name), unknown, wrapped);
  return actions.at(name)({Host::from_environment(), unknown, wrapped, json});
}

}  // namespace perwatt::cli
