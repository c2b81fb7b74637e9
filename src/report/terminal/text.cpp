#include "report/terminal/text.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace perwatt::report {
namespace {

/// Counts the first bytes of UTF-8 characters.
std::size_t width_of(const std::string& cell) {
  return std::ranges::count_if(cell, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

/// A terminal's labels start in lower case, unless their first word is a symbol or a unit.
std::string label_text(const std::string& label) {
  const std::string word = label.substr(0, label.find_first_of(" ,"));
  const bool is_plain_word =
      word.size() > 1 &&
      word.find_first_not_of("abcdefghijklmnopqrstuvwxyz-", 1) == std::string::npos;
  return is_plain_word ? lower_case(word) + label.substr(word.size()) : label;
}

std::string facts_text(const Section& section, bool with_details) {
  std::vector<Row> rows;
  for (const Fact& fact : section.facts) {
    if (!fact.value.empty() && (with_details || !fact.is_detail))
      rows.push_back({label_text(fact.name), listed({fact.value, fact.remark})});
  }
  std::vector<std::string> reasons;
  for (const Metering& metering : section.meterings) {
    for (const std::string& sentence : metering.why_not) {
      if (!metering.has_energy && !sentence.empty()) add_once(reasons, sentence);
    }
  }
  const char* absent = std::ranges::any_of(section.meterings, &Metering::has_energy)
                           ? "not measured everywhere. "
                           : "not measured. ";
  for (const std::string& reason : reasons)
    rows.push_back(reason == reasons[0] ? Row{"energy", absent + reason} : Row{"", reason});
  return aligned(rows, "ll");
}

std::string table_text(const Table& table, const Section& section, bool with_details) {
  if (table.rows.empty() || (table.is_detail && !with_details)) return "";
  std::vector<Row> rows{table.header};
  rows.insert(rows.end(), table.rows.begin(), table.rows.end());
  for (std::size_t column = 0; column < table.header.size(); ++column) {
    const bool is_shown = table.has_column(column);
    rows[0][column] = is_shown ? label_text(table.header[column]) : "";
    for (std::size_t row = 1; row < rows.size(); ++row) {
      if (is_shown && table.alignment[column] == 'r' && rows[row][column].empty())
        rows[row][column] = "-";
    }
  }
  if (listed(rows[0]).empty()) rows.erase(rows.begin());
  return "\n" + printable(table.title + around(" (", basis_words(section), ")")) + "\n" +
         aligned(rows, table.alignment);
}

}  // namespace

std::string to_text(const Section& section, bool with_details) {
  const auto line = [](const std::string& sentence) {
    return around("", printable(sentence), "\n");
  };
  std::string explanations;
  for (const Basis& basis : section.bases) {
    if (!basis.explanation.empty())
      explanations += line(capitalised(basis.word) + ": " + basis.explanation);
  }
  std::string body =
      facts_text(section, with_details) + table_text(section.summary, section, with_details);
  for (const Chart& chart : section.charts) {
    if (chart.is_printed) body += around("\n", plot_text(chart));
  }
  for (const Table& table : section.tables) body += table_text(table, section, with_details);
  std::string sentences;
  for (const std::string& note : section.notes) sentences += line(note);
  if (section.prints_conclusion) sentences += line(section.conclusion);
  if (body.empty()) return explanations + sentences;
  const bool needs_basis = explanations.empty() && !section.title.empty();
  const std::string basis = needs_basis ? around(" (", basis_words(section), ")") : "";
  return explanations + line(section.title + basis) + body + around("\n", sentences);
}

std::string aligned(const std::vector<Row>& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], width_of(row[i]));
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - width_of(row[i]), ' ');
      line += "  ";
      line += alignment[i] == 'r' ? padding + row[i] : row[i] + padding;
    }
    text += printable(line.substr(0, line.find_last_not_of(' ') + 1)) + "\n";
  }
  return text;
}

}  // namespace perwatt::report
