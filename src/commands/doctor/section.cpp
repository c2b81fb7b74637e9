#include <fmt/format.h>

#include <algorithm>

#include "report/section.hpp"

namespace perwatt::report {
namespace {

/// Findings that one remedy would mend stand together, and the remedy follows them once.
std::vector<Row> finding_rows(const std::vector<Field>& findings) {
  std::vector<Row> rows;
  std::vector<std::string> remedies;
  for (const Field& finding : findings) {
    if (finding["available"].flag()) {
      rows.push_back({finding["name"].text(), "yes", finding["description"].text()});
    } else {
      add_once(remedies, finding["remedy"].text());
    }
  }
  for (const std::string& remedy : remedies) {
    std::string previous;
    for (const Field& finding : findings) {
      if (finding["available"].flag() || finding["remedy"].text() != remedy) continue;
      const std::string reason = finding["reason"].text();
      rows.push_back({finding["name"].text(), "no", reason == previous ? "The same." : reason});
      previous = reason;
    }
    for (const std::string& line : split(remedy, '\n')) rows.push_back({"", "", line});
  }
  return rows;
}

/// Returns how many of them work. The minor findings are a detail, and are otherwise only named.
std::size_t add_findings(const Field& list, const std::string& title, Section& section) {
  std::vector<Field> major, minor;
  std::vector<std::string> uncounted, absent;
  for (const Field& finding : list.items()) {
    if (!finding.optional("minor").flag()) {
      major.push_back(finding);
      continue;
    }
    minor.push_back(finding);
    auto& names = finding["available"].flag() ? uncounted : absent;
    names.push_back(finding["name"].text());
  }
  Table table{title, {"Name", "Works", "Details"}, "lll", finding_rows(major)};
  if (!uncounted.empty())
    table.rows.push_back({"", "", "Read, but not counted: " + listed(uncounted)});
  if (!absent.empty()) table.rows.push_back({"", "", "Not available: " + listed(absent)});
  section.tables.push_back(table);
  section.tables.push_back(
      detail(Table{"Other " + lower_case(title), table.header, "lll", finding_rows(minor)}));
  return std::ranges::count_if(list.items(),
                               [](const Field& finding) { return finding["available"].flag(); });
}

Section doctor_section(const Source& source) {
  const Field summary = source.optional("summary");
  Section section{.title = "What this node permits",
                  .facts = {{"Meters", summary.optional("meters").text()},
                            {"Knobs", summary.optional("knobs").text()},
                            {"Next", summary.optional("next_step").text()},
                            detail(command_fact("Try", source["next_command"].text()))},
                  .warnings = source["warnings"].texts()};
  const std::size_t sensors = add_findings(source["sensors"], "Sensors", section);
  const std::size_t knobs = add_findings(source["knobs"], "Knobs", section);
  const std::size_t backends = add_findings(source["backends"], "Back ends", section);
  Table rules{"Rules that grant access", {""}, "l"};
  for (const std::string& rule : source["rules"].texts()) rules.rows.push_back({rule});
  if (!rules.rows.empty()) {
    section.notes = {
        "To grant this to the group perwatt at each boot, an administrator saves the rules as "
        "/etc/tmpfiles.d/perwatt.conf,",
        "and runs: groupadd -f perwatt && systemd-tmpfiles --create"};
  }
  section.tables.push_back(std::move(rules));
  section.conclusion = fmt::format("On {}, perwatt can use {}, {} and {}.", source.host(),
                                   count_of(sensors, "sensor"), count_of(knobs, "knob"),
                                   count_of(backends, "back end"));
  return section;
}

const Registration<Reporter> doctor_reporter{
    {"doctor", Weight::state, for_each_source<doctor_section>}};

}  // namespace
}  // namespace perwatt::report
