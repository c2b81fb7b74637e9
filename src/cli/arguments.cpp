#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "cli/command.hpp"
#include "cli/manual.hpp"
#include "core/file_guard.hpp"
#include "core/parse.hpp"
#include "core/registry.hpp"
#include "core/suggestion.hpp"
#include "core/text.hpp"
#include "job/rank.hpp"
#include "perwatt/errors.hpp"

namespace perwatt::cli {
namespace {

/// Such as "nbody run"; empty for the program itself.
std::string full_name(const CLI::App* app) {
  if (app->get_parent() == nullptr) return "";
  const std::string family = full_name(app->get_parent());
  return family.empty() ? app->get_name() : family + " " + app->get_name();
}

/// A family's help has the summary and the first example of each of its commands.
CLI::App* add_command(CLI::App& app, const Command& command) {
  const auto words = split(command.name, ' ');
  CLI::App* parent = &app;
  if (words.size() > 1) {
    const auto family =
        app.get_subcommands([&](CLI::App* known) { return known->get_name() == words[0]; });
    parent = family.empty()
                 ? app.add_subcommand(words[0])->require_subcommand(0, 1)->footer("Examples:")
                 : family[0];
    parent->description(fmt::format("{}{}{}: {}", parent->get_description(),
                                    family.empty() ? "" : "\n", words[1], command.summary));
    parent->footer(fmt::format("{}\n{}", parent->get_footer(),
                               command.examples.substr(0, command.examples.find('\n'))));
  }
  return parent->add_subcommand(words.back(), std::string{command.summary})
      ->footer(fmt::format("Examples:\n{}", command.examples));
}

std::vector<OptionHelp> listed_options(const CLI::App& app) {
  std::vector<OptionHelp> options;
  for (const CLI::Option* option : app.get_options()) {
    if (option->get_group().empty()) continue;
    options.push_back({split(option->get_name(false, true), ','),
                       option->get_expected_min() == 0 ? "" : option->get_type_name(),
                       option->get_description()});
  }
  return options;
}

class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_usage(const CLI::App* app, std::string name) const override {
    const Command* command = Registration<Command>::find(full_name(app));
    if (command == nullptr) return fmt::format("Usage: {} SUBCOMMAND [OPTIONS]\n", name);
    return fmt::format("Usage: {} [OPTIONS] {}\n", name, usage_ending(*command));
  }
};

[[noreturn]] void refuse_option(const CommandHelp& help, const std::string& word) {
  std::vector<std::string> names;
  for (const OptionHelp& option : help.options) names.push_back(option.names.back());
  throw InputError(fmt::format("{0} has no option {1}.{2} See perwatt {0} --help.",
                               help.command.name, word,
                               did_you_mean(word.substr(0, word.find('=')), names)));
}

void check_operands(const CommandHelp& help, const std::vector<std::string>& unknown,
                    const std::vector<std::string>& wrapped) {
  const Command& command = help.command;
  const std::string see_help = fmt::format("See perwatt {} --help.", command.name);
  for (const std::string& word : unknown) {
    if (word.starts_with('-')) refuse_option(help, word);
    if (command.wraps != Wraps::never) break;
  }
  if (!command.operands.empty() && wrapped.empty()) {
    if (unknown.empty())
      throw InputError(fmt::format("{} takes {}{} {}", command.name, command.operands,
                                   command.operands.ends_with('.') ? "" : ".", see_help));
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

/// Every option that names a file is claimed here, so that no command can forget to.
void claim_if_file(const std::string& name, std::string_view placeholder, const std::string& file) {
  const auto has = [&](auto word) { return placeholder.find(word) != std::string_view::npos; };
  if (file == "-" || std::ranges::none_of(std::array{"FILE", "PATH", ".mtx", ".json"}, has)) return;
  // A tuning that is resumed is the same result, and may be saved where it was.
  claim_file(file, name == "--resume" || name == "--json" ? "the result" : split(name, ',').back());
}

/// Claims the operands, the files in those that are folders, and the files of a wrapped command.
void claim_inputs(const std::vector<std::string>& operands,
                  const std::vector<std::string>& wrapped) {
  for (const std::string& operand : operands) {
    claim_file(operand, an_input);
    for (const Path& member : list_folder(operand, "")) claim_file(member, an_input);
  }
  std::error_code absent;
  for (const std::string& word : wrapped) {
    // A file may also be named as in --input=FILE, or in a shell's "app < FILE".
    auto names = split(replaced(replaced(word, "=", " "), "<", " "), ' ');
    names.push_back(word);
    for (const std::string& name : names) {
      if (exists(Path{name}, absent)) claim_file(name, an_input);
    }
  }
  if (!wrapped.empty()) claim_file("/dev/stdin", an_input);
}

void list_if_documented(CLI::Option* option) {
  if (option->get_description().empty()) option->group("");
}

/// Every command, with its options declared.
class Program {
 public:
  Program() {
    app_.formatter(std::make_shared<HelpFormatter>());
    app_.set_version_flag("--version", "perwatt " PERWATT_VERSION);
    app_.allow_extras()->require_subcommand(0, 1);
    app_.footer(fmt::format("Examples:\n{}", program_examples));
    Arguments{app_}.text("--write-manual", "FOLDER", manual_folder_, "");
    for (const Command& command : Registration<Command>::all()) {
      CLI::App& own = *add_command(app_, command);
      Arguments arguments{own};
      actions_[command.name] = command.declare(arguments);
      arguments.text("--json", "FILE", json_, "Also write the result to FILE");
      arguments.text("--html", "FILE", html_, "Also write a report to FILE");
      helps_.push_back({command, listed_options(own)});
    }
  }

  /// Returns the command to run, or null if nothing is left to do, as after --help.
  const Command* parse(std::vector<std::string> words, const std::vector<std::string>& wrapped) {
    try {
      std::ranges::reverse(words);
      app_.parse(words);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() != 0)
        throw InputError(fmt::format("{}. See --help.", error.what()));
      if (!is_later_rank()) app_.exit(error);
      return nullptr;
    }
    if (manual_folder_) {
      write_manual(helps_, *manual_folder_);
      return nullptr;
    }
    const CLI::App* chosen = &app_;
    while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
    const std::string name = full_name(chosen);
    const auto help =
        std::ranges::find(helps_, name, [](const CommandHelp& h) { return h.command.name; });
    if (help == helps_.end()) refuse_command(*chosen);
    check_operands(*help, app_.remaining(true), wrapped);
    claim_inputs(app_.remaining(true), wrapped);
    return &help->command;
  }

  [[nodiscard]] ExitStatus run(const Command& command,
                               const std::vector<std::string>& wrapped) const {
    return actions_.at(command.name)({.host = Host::from_environment(),
                                      .operands = app_.remaining(true),
                                      .wrapped = wrapped,
                                      .json = json_,
                                      .html = html_});
  }

 private:
  /// `family` is the program itself, or the first word of a command.
  [[noreturn]] void refuse_command(const CLI::App& family) const {
    const auto unknown = app_.remaining(true);
    if (unknown.empty())
      throw InputError(fmt::format("Name a subcommand.\n\n{}", trim(app_.help())));
    std::vector<std::string> names;
    for (const CLI::App* member : family.get_subcommands({})) {
      names.push_back(member->get_name());
      for (const CLI::App* inner : member->get_subcommands({})) names.push_back(full_name(inner));
    }
    const std::string guess = did_you_mean(unknown[0], names);
    throw InputError(fmt::format("There is no subcommand {}.{}", unknown[0],
                                 guess.empty() ? fmt::format("\n\n{}", trim(app_.help())) : guess));
  }

  CLI::App app_{program_summary, "perwatt"};
  std::map<std::string_view, Action> actions_;
  std::vector<CommandHelp> helps_;
  std::optional<std::string> json_;
  std::optional<std::string> html_;
  std::optional<std::string> manual_folder_;
};

}  // namespace

void Arguments::flag(const char* name, bool& value, const char* help) {
  list_if_documented(app_.add_flag(name, value, std::string{help}));
}

void Arguments::text(const char* name, const char* placeholder, std::optional<std::string>& value,
                     const char* help) {
  const auto keep = [name, placeholder, &value](const std::string& given) {
    if (given.empty()) throw InputError(fmt::format("{} is empty.", name));
    claim_if_file(name, placeholder, given);
    value = given;
  };
  list_if_documented(
      app_.add_option_function<std::string>(name, keep, help)->type_name(placeholder));
}

void Arguments::texts(const char* name, const char* placeholder, std::vector<std::string>& values,
                      const char* help) {
  const auto claim = [=](const std::string& given) { claim_if_file(name, placeholder, given); };
  app_.add_option(name, values, help)->type_name(placeholder)->allow_extra_args(false)->each(claim);
}

void Arguments::input(const char* name, const char* placeholder, std::optional<std::string>& value,
                      const char* help) {
  text(name, "", value, help);
  app_.get_option(name)->type_name(placeholder)->each([](const std::string& given) {
    claim_file(given, an_input);
  });
}

void Arguments::integer(const char* name, long& value, long least, long most, const char* help) {
  // CLI11 would read 010 as octal.
  const auto keep = [=, &value](const std::string& given) {
    const auto number = parse_integer(given);
    if (!number || *number < least || *number > most)
      refuse_value(name, fmt::format("a whole number from {} to {}", least, most), given);
    value = *number;
  };
  app_.add_option_function<std::string>(name, keep, help)->type_name("N");
}

void Arguments::number(const char* name, const char* placeholder, std::optional<double>& value,
                       const char* help) {
  const auto keep = [name, &value](const std::string& given) {
    const auto slash = given.find('/');
    const auto above = parse_number(given.substr(0, slash));
    const auto below = slash == std::string::npos ? 1 : parse_number(given.substr(slash + 1));
    if (!above || !below || !std::isfinite(*above / *below))
      refuse_value(name, "a number, such as 0.25 or 1/4", given);
    value = *above / *below;
  };
  list_if_documented(
      app_.add_option_function<std::string>(name, keep, help)->type_name(placeholder));
}

void Arguments::time(const char* name, std::optional<Seconds>& value, Seconds least, Seconds most,
                     const char* help) {
  const auto keep = [=, &value](const std::string& given) {
    for (const auto& [unit, scale] :
         {std::pair{"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1.0}}) {
      if (const auto number = number_before(given, unit)) value = Seconds{*number * scale};
    }
    if (!value || *value < least || *value > most)
      refuse_value(
          name, fmt::format("a time with its unit, from {:g}s to {:g}s", least.value, most.value),
          given);
  };
  app_.add_option_function<std::string>(name, keep, help)->type_name("TIME");
}

void Arguments::choice(const char* name, const std::vector<std::string>& choices,
                       std::optional<std::string>& value, const char* help) {
  const auto keep = [name, choices, &value](const std::string& given) {
    value = lower_case(given);
    if (std::ranges::count(choices, *value) == 0) refuse_value(name, join(choices, " or "), given);
  };
  app_.add_option_function<std::string>(name, keep, help)->type_name(join(choices, "|"));
}

void refuse_value(std::string_view option, std::string_view expected, std::string_view given) {
  throw InputError(printable(fmt::format("{} takes {}, not '{}'.", option, expected, given)));
}

bool is_later_rank() {
  const auto& rank = own_rank();
  return rank && rank->number > 0;
}

ExitStatus dispatch(std::vector<std::string> words) {
  const auto separator = std::ranges::find(words, "--");
  const std::vector<std::string> wrapped{separator + (separator == words.end() ? 0 : 1),
                                         words.end()};
  words.erase(separator, words.end());
  Program program;
  const Command* command = as_usage([&] { return program.parse(std::move(words), wrapped); });
  return command == nullptr ? ExitStatus{} : program.run(*command, wrapped);
}

}  // namespace perwatt::cli
