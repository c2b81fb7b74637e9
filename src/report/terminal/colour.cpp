#include "report/terminal/colour.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "core/text.hpp"

namespace perwatt {

bool is_capable_terminal(int descriptor) {
  return ::isatty(descriptor) != 0 && environment_variable("TERM") != "dumb";
}

std::string coloured_for(int descriptor, const std::string& text) {
  struct Highlight {
    const char* before;
    const char* word;
    int colour;
  };
  constexpr int red = 31, green = 32, yellow = 33;
  constexpr Highlight highlights[] = {{"\n", "perwatt:", red},      {"\n", "Warning:", yellow},
                                      {"\n", "Simulated:", yellow}, {" ", "PASSED", green},
                                      {" ", "FAILED", red},         {" ", "FAILS", red}};
  if (!is_capable_terminal(descriptor) || environment_variable("NO_COLOR")) return text;
  std::string lines = "\n" + text;
  for (const auto& [before, word, colour] : highlights) {
    lines = replaced(lines, fmt::format("{}{}", before, word),
                     fmt::format("{}\x1b[1;{}m{}\x1b[0m", before, colour, word));
  }
  return lines.substr(1);
}

}  // namespace perwatt
