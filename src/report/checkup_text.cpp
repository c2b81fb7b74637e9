#include <fmt/format.h>

#include <algorithm>

#include "core/text.hpp"
#include "report/table.hpp"
#include "report/terminal_text.hpp"

namespace perwatt {
namespace {

std::string indented_lines(const std::string& text) {
  std::string lines;
  for (const std::string& line : split(text, '\n')) lines += "    " + printable(line) + "\n";
  return lines;
}

/// Those that one remedy would mend share an entry, and so do those that fail alike without one.
std::string obstacles_text(const std::vector<Finding>& findings) {
  struct Obstacle {
    std::string key;
    std::string remedy;
    std::vector<std::string> names;
    std::vector<std::string> reasons;
  };
  std::vector<Obstacle> obstacles;
  for (const Finding& finding : findings) {
    const auto* why = std::get_if<Unavailable>(&finding.state);
    if (why == nullptr || finding.is_minor) continue;
    const std::string key = why->remedy.starts_with("There is no") ? why->text() : why->remedy;
    auto obstacle = std::ranges::find(obstacles, key, &Obstacle::key);
    if (obstacle == obstacles.end()) obstacle = obstacles.insert(obstacle, {key, why->remedy});
    obstacle->names.push_back(finding.name);
    add_once(obstacle->reasons, why->reason);
  }
  std::string text;
  for (const Obstacle& obstacle : obstacles) {
    text += fmt::format("  Cannot use {}:\n", printable(join(obstacle.names, ", "))) +
            indented_lines(join(obstacle.reasons, "\n") + "\n" + obstacle.remedy);
  }
  return text;
}

std::string findings_text(const std::string& title, const std::vector<Finding>& findings) {
  std::vector<Row> working;
  std::vector<std::string> uncounted;
  std::vector<std::string> absent;
  for (const Finding& finding : findings) {
    const auto* description = std::get_if<std::string>(&finding.state);
    if (finding.is_minor) {
      (description != nullptr ? uncounted : absent).push_back(printable(finding.name));
    } else if (description != nullptr) {
      working.push_back({finding.name, *description});
    }
  }
  std::string text = title + "\n" + table(working, "ll") + obstacles_text(findings);
  if (!uncounted.empty()) text += "  Read, but not counted: " + join(uncounted, ", ") + "\n";
  if (!absent.empty()) text += "  Not available: " + join(absent, ", ") + "\n";
  return text + "\n";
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
  const Checkup::Summary& summary = checkup.summary;
  const bool is_abridged = std::ranges::any_of(checkup.sensors, &Finding::is_minor);
  return fmt::format("Meters:  {}\nKnobs:   {}\nNext:    {}\n\n", printable(summary.meters),
                     summary.knobs, summary.next_step) +
         findings_text("Sensors", checkup.sensors) + findings_text("Knobs", checkup.knobs) +
         findings_text("Back ends", checkup.backends) + rules_text(checkup.rules) +
         warning_lines(checkup.warnings) +
         (is_abridged ? "For every reason and remedy: perwatt doctor --all\n" : "");
}

}  // namespace perwatt
