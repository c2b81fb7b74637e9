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

std::string rules_text(const std::vector<std::string>& rules) {
  if (rules.empty()) return "";
  std::string text =
      "To grant this to the group perwatt at each boot, an administrator saves these lines "
      "as\n/etc/tmpfiles.d/perwatt.conf, and runs: groupadd -f perwatt && systemd-tmpfiles "
      "--create\n\n";
  for (const std::string& rule : rules) text += "  " + rule + "\n";
  return text + "\n";
}

}  // namespace

std::string terminal_text(const Checkup& checkup) {
  return section("Sensors", checkup.sensors) + section("Knobs", checkup.knobs) +
         section("Back ends", checkup.backends) + rules_text(checkup.rules) +
         warning_lines(checkup.warnings) + "Try: " + checkup.next_command + "\n";
}

}  // namespace perwatt
