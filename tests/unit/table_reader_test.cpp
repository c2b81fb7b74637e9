#include "core/table_reader.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include <fstream>

#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

using Text = std::string;

class AnyTable : public testing::Test {
 protected:
  void TearDown() override { remove(file_); }

  TableReader open(const Text& text) {
    std::ofstream{file_} << text;
    return TableReader{file_};
  }

  Path file_ = testing::TempDir() + "table-" + std::to_string(::getpid());
};

int up_to(int limit) { return *rc::gen::resize(100, rc::gen::inRange(0, limit)); }

/// One way to write a table, drawn at random.
struct Dialect {
  Text separator = *rc::gen::element<Text>(",", ", ", ";", "\t", "\t\t", "|", " | ", " ", "   ");
  Text ending = *rc::gen::element<Text>("\n", "\r\n", "\r");
  bool has_decimal_commas = separator[0] != ',' && up_to(2) == 0;
  bool quotes_everything = up_to(3) == 0;
  bool ends_in_a_separator = up_to(4) == 0;

  [[nodiscard]] Text line(Names cells) const {
    for (Text& cell : cells) {
      if (quotes_everything || (!is_value(cell) && cell.find_first_of(",;|\" \n") != Text::npos))
        cell = '"' + replaced(replaced(cell, "\"", "\"\""), "\n", ending) + '"';
    }
    return join(cells, separator) + (ends_in_a_separator ? separator : "") + ending;
  }

  [[nodiscard]] Text number(double value) const {
    return replaced(fmt::format("{:.4f}", value), ".", has_decimal_commas ? "," : ".");
  }
};

RC_GTEST_FIXTURE_PROP(AnyTable, ReadsBackInEveryDialect, ()) {
  const Dialect dialect;
  const bool has_units = up_to(2) == 0;
  Names names{"label"}, units{"-"};
  for (int i = 2 + up_to(4); i > 0; --i) {
    names.push_back(fmt::format("meter {}", i));
    units.emplace_back("kW");
  }
  Text text =
      *rc::gen::element<Text>("", "\uFEFF", "Rack 4, 19\" wide\n\n", "# one; two\n", "sep=;\n");
  const Text header = dialect.line(names) + (has_units ? dialect.line(units) : "");
  text += header;
  std::vector<std::pair<Text, std::vector<double>>> rows(1 + up_to(up_to(8) == 0 ? 300 : 9));
  for (auto& [label, values] : rows) {
    label = *rc::gen::element<Text>("a", "b #2", "c, d", "e;f|g", "the \"h\"", "i\nj", "ü");
    Names cells{label};
    while (cells.size() < names.size())
      cells.push_back(dialect.number(values.emplace_back((up_to(99'999) - 50'000) / 16.0)));
    text += dialect.line(cells);
    if (up_to(4) == 0)
      text += *rc::gen::element<Text>("\n", " \n", ",,;\n", "# 1,2;3 \"\n", header);
  }
  RC_LOG() << text;
  TableReader table = open(text);
  for (std::size_t i = 1; has_units && i < names.size(); ++i) names[i] += " (kW)";
  RC_ASSERT(table.names() == names);
  for (const auto& [label, values] : rows) {
    RC_ASSERT(table.next());
    RC_ASSERT(Text{table[0]} == replaced(label, "\n", " "));
    for (std::size_t i = 0; i < values.size(); ++i)
      RC_ASSERT(table.number(table[i + 1]) == values[i]);
  }
  RC_ASSERT(!table.next());
}

TEST_F(AnyTable, HandsOverEveryLineBelowTheHeader) {
  TableReader table = open("Site,Hall\nSaved,2024-01-31 10:00\nt,p\noops,1\n1,2\nthe end\n3,4\n");
  EXPECT_THAT(table.names(), testing::ElementsAre("t", "p"));
  std::vector<long> lines;
  while (table.next()) lines.push_back(table.line());
  EXPECT_THAT(lines, testing::ElementsAre(4, 5, 6, 7));
}

TEST_F(AnyTable, AStrayQuoteHidesNoRows) {
  for (const char* text : {"n,p\n\"a,1\nb,2\n", "n,p\n\"a,1\nb,2\n\"c,3\n"}) {
    EXPECT_THAT([&] { open(text); }, testing::ThrowsMessage<InputError>(
                                         testing::HasSubstr("line 2: a quote is not closed")));
  }
}

}  // namespace
}  // namespace perwatt
