#include "core/csv.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/tokenizer.hpp>
#include <cerrno>
#include <fstream>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "core/user.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

constexpr std::uintmax_t largest_file = 64 << 20;

std::vector<std::string> cells_of(std::string line, char separator) {
  boost::replace_all(line, "\u00A0", " ");
  // Within quotes a doubled one stands for itself, which the tokenizer knows only as an escape.
  bool is_quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\1') line[i] = '?';
    if (line[i] != '"') continue;
    if (is_quoted && line[i + 1] == '"') {
      line[i++] = '\1';
    } else {
      is_quoted = !is_quoted;
    }
  }
  std::vector<std::string> cells;
  for (const auto& cell :
       boost::tokenizer{line, boost::escaped_list_separator<char>{'\1', separator, '"'}})
    cells.emplace_back(trim(cell));
  return cells;
}

std::vector<std::string> as_names(std::vector<std::string> cells) {
  for (std::string& cell : cells) {
    boost::to_lower(cell);
    std::erase_if(
        cell, [](char c) { return std::string_view{"()[]"}.find(c) != std::string_view::npos; });
    std::ranges::replace_if(
        cell, [](char c) { return c == ' ' || c == '-'; }, '_');
  }
  return cells;
}

std::optional<double> with_decimal_comma(std::string cell) {
  if (cell.find('.') != std::string::npos) return std::nullopt;
  std::ranges::replace(cell, ',', '.');
  return parse_number(cell);
}

/// Whether `mark` can only be a decimal one here: 1,200 may be 1200.
bool must_be_decimal(std::string cell, char mark) {
  const auto at = cell.find(mark);
  if (at == std::string::npos) return false;
  cell[at] = '.';
  return parse_number(cell) && (cell.size() - at != 4 || at > 3 || cell[0] == '0');
}

}  // namespace

CsvTable::CsvTable(Path file, const std::string& key_column) : file_(std::move(file)) {
  const UsersFileRights as_user;
  std::ifstream stream{file_, std::ios::binary};
  if (!stream || is_directory(file_))
    throw InputError(
        fmt::format("Cannot read {}: {}.", file_.string(), error_text(stream ? EISDIR : errno)));
  std::string text;
  for (std::array<char, 1 << 16> block; stream.read(block.data(), block.size()).gcount() > 0;) {
    if (text.append(block.data(), stream.gcount()).size() > largest_file)
      throw InputError(fmt::format("{} is larger than 64 MiB.", file_.string()));
  }
  if (text.find('\0') != std::string::npos) fail(1, "this is not UTF-8 text; save it as CSV UTF-8");
  if (text.starts_with("\uFEFF")) text.erase(0, 3);
  boost::replace_all(text, "\r\n", "\n");
  std::ranges::replace(text, '\r', '\n');
  int number = 0;
  const boost::char_separator<char> lines{"\n", "", boost::keep_empty_tokens};
  for (const std::string& line : boost::tokenizer{text, lines}) {
    ++number;
    if (header_.empty()) {
      take_header(line, number, key_column);
    } else {
      take_row(line, number);
    }
  }
  if (header_.empty())
    throw InputError(fmt::format("{} has no header with a column {}.", file_.string(), key_column));
}

void CsvTable::take_header(const std::string& line, int number, const std::string& key_column) {
  for (const char separator : {',', ';', '\t', '|'}) {
    const auto names = as_names(cells_of(line, separator));
    if (std::ranges::count(names, key_column) == 0) continue;
    for (const std::string& name : names) {
      if (!name.empty() && std::ranges::count(names, name) > 1)
        fail(number, fmt::format("two columns are named {}", name));
    }
    header_ = names;
    separator_ = separator;
  }
}

void CsvTable::take_row(const std::string& line, int number) {
  if (std::ranges::count(line, '"') % 2 != 0)
    fail(number, "a quote is not closed, or a cell has a line break in it");
  auto cells = cells_of(line, separator_);
  const auto filled =
      std::ranges::count_if(cells, [](const std::string& cell) { return !cell.empty(); });
  const bool is_remark = filled == 1 && !cells[0].empty() && !parse_number(cells[0]);
  if (filled == 0 || is_remark || as_names(cells) == header_) return;
  while (cells.size() > header_.size() && cells.back().empty()) cells.pop_back();
  if (cells.size() > header_.size())
    fail(number, fmt::format("it has {} cells, and the header {}", cells.size(), header_.size()));
  for (const std::string& cell : cells) {
    has_decimal_commas_ = has_decimal_commas_ || must_be_decimal(cell, ',');
    has_decimal_points_ = has_decimal_points_ || must_be_decimal(cell, '.');
  }
  rows_.push_back({number, std::move(cells)});
}

std::string CsvTable::text(const CsvRow& row, const std::string& column) const {
  const auto place = std::ranges::find(header_, column) - header_.begin();
  return place < std::ssize(row.cells) ? row.cells[place] : "";
}

std::optional<double> CsvTable::number(const CsvRow& row, const std::string& column) const {
  const std::string cell = text(row, column);
  for (const char* absent : {"", "-", "na", "n/a", "#n/a", "null", "none"}) {
    if (boost::to_lower_copy(cell) == absent) return std::nullopt;
  }
  // A cell such as 1,200 or 1.200 is read only if the file's other numbers say what it means.
  const bool is_as_the_others = cell.find('.') == std::string::npos
                                    ? !has_decimal_points_
                                    : separator_ != ',' && !must_be_decimal(cell, '.');
  const bool uses_commas = must_be_decimal(cell, ',') || (has_decimal_commas_ && is_as_the_others);
  const auto value = uses_commas ? with_decimal_comma(cell)
                                 : parse_number(cell.substr(cell.starts_with('+') ? 1 : 0));
  if (!value) {
    fail(row.line,
         fmt::format("{} is '{}', which is not a plain number; write it with no unit or "
                     "thousands separator, and a decimal {}",
                     column, printable(cell), uses_commas ? "comma like the others" : "point"));
  }
  return value;
}

void CsvTable::fail(int line, const std::string& fault) const {
  throw InputError(fmt::format("{}, line {}: {}.", file_.string(), line, fault));
}

std::string csv_cell(const std::string& text) {
  const std::string plain = printable(text);
  return plain.find_first_of(",;|\"") == std::string::npos
             ? plain
             : '"' + boost::replace_all_copy(plain, "\"", "\"\"") + '"';
}

}  // namespace perwatt
