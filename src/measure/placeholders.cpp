#include "measure/placeholders.hpp"

#include <utility>

#include "core/text.hpp"

namespace perwatt {
namespace {

const Choice* placeholder_at(const std::string& text, std::size_t at, const Setting& setting) {
  if (text[at] != '{' || (at > 0 && text[at - 1] == '$')) return nullptr;
  return find_choice(setting, text.substr(at + 1, text.find('}', at) == std::string::npos
                                                      ? 0
                                                      : text.find('}', at) - at - 1));
}

std::string fill_text(const std::string& text, const Setting& setting, bool is_for_shell) {
  std::string filled;
  std::string quote;  // The quote character that is open, if any.
  bool is_escaped = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (const Choice* choice = is_escaped ? nullptr : placeholder_at(text, at, setting)) {
      const std::string word = is_for_shell ? shell_words({choice->text}) : choice->text;
      const std::string around = word == choice->text ? "" : quote;
      filled.append(around).append(word).append(around);
      at += choice->name.size() + 1;
      continue;
    }
    const std::string character{text[at]};
    filled += character;
    if (std::exchange(is_escaped, false) || !is_for_shell) continue;
    is_escaped = character == "\\" && quote != "'";
    if (character == quote) {
      quote.clear();
    } else if (quote.empty() && (character == "'" || character == "\"")) {
      quote = character;
    }
  }
  return filled;
}

}  // namespace

std::vector<std::string> fill_in(std::vector<std::string> words, const Setting& setting) {
  for (std::string& word : words) word = fill_text(word, setting, false);
  return words;
}

SiteCommands fill_in(SiteCommands commands, const Setting& setting) {
  for (auto* command : {&commands.setup, &commands.cleanup}) {
    if (*command) *command = fill_text(**command, setting, true);
  }
  return commands;
}

bool has_placeholder(const std::vector<std::string>& texts, const std::string& name) {
  const Setting setting{{name}};
  return !name.empty() && fill_in(texts, setting) != texts;
}

Launch launch_at(const std::vector<std::string>& command, const Setting& setting) {
  Launch launch{.command = fill_in(command, setting)};
  if (const Choice* count = find_choice(setting, "threads"); count != nullptr && !count->as_found) {
    launch.environment["OMP_NUM_THREADS"] = count->text;
  }
  return launch;
}

}  // namespace perwatt
