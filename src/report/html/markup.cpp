#include "report/html/markup.hpp"

#include <fmt/format.h>

#include "core/text.hpp"

namespace perwatt::report {
namespace {

/// A longer table starts folded.
constexpr std::size_t most_open_rows = 30;

/// A name stays on one line, and a sentence gets room.
const char* wrapping_of(const std::string& cell) {
  return cell.size() <= 32 ? " class=short" : " class=long";
}

Markup row_markup(const Table& table, const Row& row, const std::vector<std::size_t>& columns) {
  const std::string cell = &row == &table.header ? "th scope=col" : "td";
  Markup cells;
  for (const std::size_t column : columns) {
    const bool is_number = table.alignment[column] == 'r';
    const bool is_absent = is_number && cell == "td" && row.at(column).empty();
    cells += Markup::element(cell + (is_number ? " class=number" : wrapping_of(row.at(column))),
                             is_absent ? "–" : row.at(column));
  }
  return tag("tr", cells);
}

}  // namespace

Markup::Markup(const std::string& text)
    : html_(replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;")) {}

Markup Markup::element(std::string_view opening, const Markup& content) {
  Markup markup;
  markup.html_ =
      fmt::format("<{}>{}</{}>", opening, content.html_, opening.substr(0, opening.find(' ')));
  return markup;
}

Markup Markup::data(const std::string& json) {
  Markup content;
  content.html_ = replaced(json, "<", "\\u003c");
  return element("script type=application/json", content);
}

Markup& Markup::operator+=(const Markup& more) {
  html_ += more.html_;
  return *this;
}

Markup tag(std::string_view opening, const Markup& content) {
  return content.html().empty() ? content : Markup::element(opening, content);
}

Markup table_markup(const Table& table) {
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < table.header.size(); ++column) {
    if (table.has_column(column)) columns.push_back(column);
  }
  if (columns.empty()) return {};
  Markup rows;
  for (const Row& row : table.rows) rows += row_markup(table, row, columns) + "\n";
  const Markup head = tag("thead", row_markup(table, table.header, columns));
  const Markup whole = tag("div class=scroll tabindex=0", tag("table", head + tag("tbody", rows)));
  if (table.rows.size() <= most_open_rows)
    return tag("div class=table", tag("h3", table.title) + whole);
  return tag("details class=table",
             tag("summary", fmt::format("{} ({} rows)", table.title, table.rows.size())) + whole);
}

Markup facts_markup(const std::vector<Fact>& facts) {
  Markup figures, others;
  for (const Fact& fact : facts) {
    if (fact.value.empty()) continue;
    Markup& list = fact.style == Fact::Style::figure ? figures : others;
    list += tag(
        "div", tag("dt", listed({fact.name, fact.remark})) +
                   tag(fact.style == Fact::Style::command ? "dd class=command" : "dd", fact.value));
  }
  return tag("dl class=figures", figures) + tag("dl class=facts", others);
}

}  // namespace perwatt::report
