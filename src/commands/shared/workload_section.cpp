#include "commands/shared/workload_section.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/measurement_parts.hpp"

namespace perwatt::report {
namespace {

/// Why it did not get as far as an answer.
std::string obstacle_of(const Entry& entry) {
  return entry.optional("unavailable").text() + entry.optional("failure").text();
}

}  // namespace

Number Entry::score(const std::string& key) const {
  return field["verified"].flag() ? field[key].maybe() : Number{};
}

std::string Entry::label(const std::string& name) const {
  return listed({source.name, name}, " · ");
}

std::string Entry::place() const {
  return field["backend"].text() + around(" (", source.name, ")");
}

Entries entries_of(const Sources& sources, const char* key) {
  Entries entries;
  for (const Source& source : sources) {
    for (const Field& field : source[key].items()) entries.push_back({source, field});
  }
  return entries;
}

const Entry* best_of(const Entries& entries, const std::string& key) {
  const auto best =
      std::ranges::max_element(entries, {}, [&](const Entry& entry) { return entry.score(key); });
  return best != entries.end() && best->score(key) ? &*best : nullptr;
}

Table workload_table(std::string title, Row own, const std::string& alignment) {
  own.insert(own.begin(), {"Result", "Back end"});
  own.insert(own.end(), {"Time", "Gflop/s", "Energy", "Gflop/s per W", "Check"});
  return {std::move(title), std::move(own), "ll" + alignment + "rrrrl"};
}

void add_row(const Entry& entry, Row own, Table& table) {
  if (!obstacle_of(entry).empty()) return;
  own.insert(own.begin(), {entry.source.name, entry["backend"].text()});
  own.insert(own.end(),
             {seconds(entry["time_s"]), plain(entry.score("gflops")), joules(entry["energy_j"]),
              plain(entry.score("gflops_per_w")), entry["verified"].flag() ? "passed" : "FAILED"});
  table.rows.push_back(std::move(own));
}

std::string rates_text(const Entry& entry) {
  return listed({plain(entry.score("gflops"), "Gflop/s"),
                 plain(entry.score("gflops_per_w"), "Gflop/s per watt")},
                " and ");
}

void conclude(const Entries& entries, const std::string& success, Section& section) {
  Table absent{"Without a result", {"Where", "Workload", "Back end", "Reason"}, "llll"};
  std::size_t wrong = 0;
  std::vector<std::string> coverages;
  for (const Entry& entry : entries) {
    if (const std::string obstacle = obstacle_of(entry); !obstacle.empty()) {
      absent.rows.push_back({listed({entry.source.name, entry.optional("node").text()}, " · "),
                             entry.optional("workload").text(), entry["backend"].text(), obstacle});
      continue;
    }
    wrong += entry["verified"].flag() ? 0 : 1;
    add_remarks(entry.source, entry.field, section);
    add_once(coverages, coverage(entry.field));
  }
  section.tables.push_back(std::move(absent));
  section.facts.push_back({"Energy covers", listed(coverages, " | ")});
  const std::string failures =
      wrong == 0 ? "" : fmt::format("{} of {} gave a wrong answer", wrong, entries.size());
  section.conclusion =
      success.empty()
          ? fmt::format("{} gave no verified answer, so there is no score.", section.title)
          : success + around("; ", failures) + ".";
}

std::string check_text(const Entry& entry, const std::string& error) {
  return error + (entry["verified"].flag() ? ", PASSED" : ", FAILED");
}

Fact device_fact(const Entry& entry) {
  const Number ranks = entry.optional("ranks").maybe();
  return {"Device", entry["device"].text() + (ranks > 1 ? fmt::format(", {} ranks", *ranks) : "")};
}

void add_score(const Entry& entry, const std::string& rate_remark, Section& section) {
  const std::size_t runs = entry["times_s"].size();
  section.add_facts({figure_fact("Time", seconds(entry["time_s"]),
                                 runs > 1 ? fmt::format("median of {}", runs) : ""),
                     figure_fact("Rate", plain(entry.score("gflops"), "Gflop/s"), rate_remark)});
  section.add_facts(energy_facts(entry.field));
  section.facts.push_back(
      figure_fact("Efficiency", plain(entry.score("gflops_per_w"), "Gflop/s per watt")));
}

void add_details(const Entry& entry, const std::string& subject, Section& section) {
  add_nodes(entry.field, section);
  add_trace_charts(entry.field, entry.label(subject), section);
}

}  // namespace perwatt::report
