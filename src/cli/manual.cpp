#include "cli/manual.hpp"

#include <fmt/format.h>

#include "controls/knob.hpp"
#include "core/output_file.hpp"
#include "core/text.hpp"

namespace perwatt::cli {
namespace {

using Definition = std::pair<const char*, const char*>;

constexpr Definition common_variables[] = {
    {"NO_COLOR", "If it is not empty, nothing is printed in colour."},
    {"OMP_NUM_THREADS", "The workloads' default for --threads."},
    {"PERWATT_READ_ONLY", "If it is 1, every write to the hardware is refused."},
    {"PERWATT_SYSROOT", "A folder with stand-ins for sensors and controls, for tests."},
    {"XDG_STATE_HOME", "Where a long run saves its result without --json."}};

constexpr Definition exit_statuses[] = {
    {"0", "Done; for tune, there is a verdict."},
    {"1", "A failure."},
    {"2", "A usage or input error."},
    {"other", "From measure, that of the command that failed."}};

/// Lines of text in which roff finds no request, and changes no hyphen or quote.
std::string roff(std::string_view text) {
  std::string safe{text};
  for (const auto& [from, to] :
       {Definition{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"\n", "\n\\&"}})
    safe = replaced(safe, from, to);
  return "\\&" + safe;
}

std::string definition(const std::string& term, std::string_view meaning) {
  return fmt::format(".TP\n{}\n{}\n", term, roff(meaning));
}

std::string bold(std::string_view text) { return "\\fB" + roff(text) + "\\fR"; }

std::string page_name(const Command& command) {
  return "perwatt-" + replaced(command.name, " ", "-");
}

std::string page_head(const std::string& name, std::string_view summary, const std::string& usage) {
  return fmt::format(".TH {0} 1 \"\" \"perwatt " PERWATT_VERSION
                     "\"\n.nh\n.ad l\n.SH NAME\n{0} \\- {1}\n.SH SYNOPSIS\n{2}\n",
                     name, replaced(summary, "-", "\\-"), usage);
}

std::string examples_part(std::string_view examples) {
  const std::string lines = replaced("\n" + std::string{examples}, "\n  ", "\n");
  return fmt::format(".SH EXAMPLES\n.nf\n{}\n.fi\n", roff(lines.substr(1)));
}

std::string command_page(const CommandHelp& help) {
  const Command& command = help.command;
  std::string page =
      page_head(page_name(command), command.summary,
                fmt::format("{} [OPTIONS] {}", bold(fmt::format("perwatt {}", command.name)),
                            roff(usage_ending(command))));
  page += ".SH OPTIONS\n";
  for (const OptionHelp& option : help.options) {
    page += definition(
        fmt::format("{} \\fI{}\\fR", bold(join(option.names, ", ")), roff(option.placeholder)),
        option.help);
  }
  return page + examples_part(command.examples) + ".SH SEE ALSO\n.BR perwatt (1)\n";
}

std::string program_page(const std::vector<CommandHelp>& commands) {
  std::string page = page_head("perwatt", program_summary, bold("perwatt") + " COMMAND [OPTIONS]");
  page += ".SH COMMANDS\n";
  for (const CommandHelp& help : commands)
    page += definition(bold(page_name(help.command)) + "(1)", help.command.summary);
  page += ".SH KNOBS\n";
  for (const Knob& knob : all_knobs())
    page += definition(bold(knob.name), fmt::format("Takes {}.", knob.unit->example));
  page +=
      definition(bold("threads"), "Sets OMP_NUM_THREADS.") + ".PP\n" +
      roff("Any other name is your own parameter, which goes where {name} stands in the command.");
  page += "\n.SH ENVIRONMENT\n";
  for (const auto& [name, meaning] : common_variables) page += definition(bold(name), meaning);
  page += ".SH EXIT STATUS\n";
  for (const auto& [status, meaning] : exit_statuses) page += definition(bold(status), meaning);
  return page + examples_part(program_examples);
}

std::string completion_tables(const std::vector<CommandHelp>& commands) {
  std::string options, takes;
  const auto entry = [](const std::string& key, const std::string& value) {
    return fmt::format("  [{}]={}\n", shell_words({key}), shell_words({value}));
  };
  for (const auto& [command, declared] : commands) {
    const std::string name{command.name};
    std::vector<std::string> names;
    for (const OptionHelp& option : declared) {
      names.push_back(option.names.back());
      for (const std::string& spelling : option.names) {
        if (!option.placeholder.empty())
          takes += entry(join({name, spelling}, " "), option.placeholder);
      }
    }
    options += entry(name, join(names, " "));
    if (!command.operands.empty()) takes += entry(name, std::string{command.operands});
  }
  return fmt::format(
      "declare -gA _perwatt_options=(\n{})\ndeclare -gA _perwatt_takes=(\n{})\n_perwatt_knobs={}\n",
      options, takes, shell_words({join(knob_names(), " ")}));
}

}  // namespace

std::string_view usage_ending(const Command& command) {
  return command.wraps != Wraps::never ? "-- COMMAND..." : command.operands;
}

void write_manual(const std::vector<CommandHelp>& commands, const Path& folder) {
  create_directories(folder / "man1");
  OutputFile{folder / "man1/perwatt.1"}.write(program_page(commands));
  for (const CommandHelp& help : commands)
    OutputFile{folder / "man1" / (page_name(help.command) + ".1")}.write(command_page(help));
  OutputFile{folder / "tables.bash"}.write(completion_tables(commands));
}

}  // namespace perwatt::cli
