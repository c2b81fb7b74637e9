#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/registry.hpp"
#include "report/chart.hpp"
#include "report/words.hpp"

namespace perwatt::report {

/// One result file.
struct Source {
  std::string file;
  Field root;
  /// What tells it from the other results of its command. It is empty if there are no others.
  std::string name;
  /// The nodes that the result describes, which for most commands is the host alone.
  std::vector<std::string> machines;

  [[nodiscard]] Field operator[](const std::string& key) const { return root[key]; }
  [[nodiscard]] Field optional(const std::string& key) const { return root.optional(key); }
  [[nodiscard]] std::string host() const { return root["machine"]["hostname"].text(); }
};

using Sources = std::vector<Source>;

using Row = std::vector<std::string>;

/// An empty cell is a value that is absent, and a column of such is not shown.
struct Table {
  std::string title;
  Row header;
  /// An 'l' or 'r' for each column.
  std::string alignment;
  std::vector<Row> rows;
  bool is_detail = false;

  [[nodiscard]] bool has_column(std::size_t column) const {
    return std::ranges::any_of(rows, [&](const Row& row) { return !row.at(column).empty(); });
  }
};

struct Fact {
  /// A page sets a figure large, and a command in a fixed-width font.
  enum class Style { plain, figure, command };

  std::string name;
  /// The fact is not shown if this is empty.
  std::string value;
  Style style = Style::plain;
  /// A few words that qualify a figure, such as "median of 5".
  std::string remark;
  bool is_detail = false;
};

inline Fact figure_fact(std::string name, std::string value, std::string remark = "") {
  return {std::move(name), std::move(value), Fact::Style::figure, std::move(remark)};
}
inline Fact command_fact(std::string name, std::string command) {
  return {std::move(name), std::move(command), Fact::Style::command};
}

/// Marks a fact or a table as a detail, which a page shows and a terminal leaves out.
template <class Part>
Part detail(Part part, bool is_detail = true) {
  part.is_detail = is_detail;
  return part;
}

/// Why figures are not plain measurements of real hardware.
struct Basis {
  /// One word, such as "simulated", which goes wherever the figures do.
  std::string word;
  std::string explanation;
};

/// Whether one run had its energy measured.
struct Metering {
  std::string host;
  bool has_energy = false;
  /// The reason and the remedy, if they are known.
  std::vector<std::string> why_not;
};

/// What perwatt says about a result, in the terminal and on a page alike. All text is plain, and
/// each of the two escapes it as it needs to.
struct Section {
  std::string title;
  /// One sentence, with which a page starts.
  std::string conclusion;
  /// A terminal ends with the conclusion if this is set. Otherwise the facts say it all.
  bool prints_conclusion = false;
  std::vector<Fact> facts;
  /// A table that explains the conclusion, and so comes before the charts.
  Table summary;
  /// A chart without a value is not shown, nor is a table without a row.
  std::vector<Chart> charts;
  std::vector<Table> tables;
  /// Sentences that follow the tables.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  /// From these the page says, once, what was not measured.
  std::vector<Metering> meterings;
  std::vector<Basis> bases;
  Sources sources;

  /// Each of these appends to the list of its kind.
  void add_facts(const std::vector<Fact>& more) {
    facts.insert(facts.end(), more.begin(), more.end());
  }
  void add_charts(const std::vector<Chart>& more) {
    charts.insert(charts.end(), more.begin(), more.end());
  }
};

/// Of the sections in a report, the one that is first in this order gives the conclusion.
enum class Weight { machine, decision, run, workload, simulation, state };

/// Each command's part of a report registers itself.
struct Reporter {
  /// The `command` of its results.
  std::string_view name;
  Weight weight;
  /// It gets every result of that command.
  std::vector<Section> (*describe)(const Sources& sources);
  /// Its results describe every node of their list "nodes", and not only the host.
  bool describes_nodes = false;
};

/// Such as "simulated". It is empty for plain measurements of real hardware.
[[nodiscard]] std::string basis_words(const Section& section);

/// A lone result needs no name.
inline Sources named_if_several(Sources sources) {
  if (sources.size() == 1) sources[0].name.clear();
  return sources;
}

/// The `describe` of a command whose results each get a section.
template <Section (*describe)(const Source&)>
std::vector<Section> for_each_source(const Sources& sources) {
  std::vector<Section> sections;
  for (const Source& source : named_if_several(sources)) {
    Section& section = sections.emplace_back(describe(source));
    section.sources = {source};
    if (!source.name.empty()) section.title += " · " + source.name;
  }
  return sections;
}

/// The `describe` of a command whose results share a section.
template <Section (*describe)(const Sources&)>
std::vector<Section> for_all_sources(const Sources& sources) {
  Section section = describe(named_if_several(sources));
  section.sources = sources;
  return {section};
}

}  // namespace perwatt::report
