#include "report/table.hpp"
#include "report/terminal_text.hpp"

namespace perwatt {
namespace {

std::string section(const std::string& title, const std::vector<Finding>& findings) {
  std::vector<Row> rows;
  const Unavailable* previous = nullptr;
  for (const Finding& finding : findings) {
    const auto* absent = std::get_if<Unavailable>(&finding.state);
    if (absent == nullptr) {
      rows.push_back({finding.name, "yes", std::get<std::string>(finding.state)});
    } else if (previous != nullptr && previous->text() == absent->text()) {
      rows.push_back({finding.name, "no", "The same."});
    } else {
      rows.push_back({finding.name, "no", absent->reason});
      rows.push_back({"", "", absent->remedy});
    }
    previous = absent;
  }
  return title + "\n" + table(rows, "lll") + "\n";
}

}  // namespace

std::string terminal_text(const Checkup& checkup) {
  return section("Sensors", checkup.sensors) + section("Knobs", checkup.knobs) +
         section("Back ends", checkup.backends) + warning_lines(checkup.warnings) +
         "Try: " + checkup.next_command + "\n";
}

}  // namespace perwatt
