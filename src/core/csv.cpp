#include "core/csv.hpp"

#include <algorithm>
#include <cctype>

#include "core/text.hpp"

namespace perwatt {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr int max_lines_in_a_cell = 100;

/// A quote opens a cell only at its start, so that 19" is plain text.
bool ends_in_quotes(std::string_view text) {
  bool is_open = false;
  for (auto at = text.find('"'); at != nowhere; at = text.find('"', at + 1)) {
    if (is_open && text.substr(at, 2) == "\"\"") {
      ++at;
    } else {
      is_open = !is_open && (at == 0 || std::string_view{",;|\t "}.find(text[at - 1]) != nowhere);
    }
  }
  return is_open;
}

/// Copies the quoted text at `from` to `to` without its quotes, and advances both past it.
void unquote(char*& from, const char* end, char*& to) {
  for (++from; from < end; *to++ = *from++) {
    if (*from == '"' && *++from != '"') return;
  }
}

/// A spreadsheet evaluates a cell that starts like this, unless an apostrophe comes first.
bool looks_like_formula(std::string_view text) { return trim(text).find_first_of("=+-@'") == 0; }

}  // namespace

bool read_record(LineReader& lines, CsvRecord& record) {
  do {
    if (!lines.next(record.text)) return false;
  } while (std::ranges::none_of(record.text, [](unsigned char c) { return std::isalnum(c) != 0; }));
  record.line = lines.number();
  for (std::string more; !is_comment(record.text) && ends_in_quotes(record.text);) {
    if (lines.number() - record.line > max_lines_in_a_cell || !lines.next(more))
      fail_at(lines.path(), record.line, "a quote is not closed");
    record.text += " " + more;
    // Two stray quotes would hide the rows between them.
    const auto close = std::min(more.find('"'), more.size());
    if (close + 1 < more.size() && std::isalnum(static_cast<unsigned char>(more[close + 1])) != 0 &&
        !ends_in_quotes(record.text))
      fail_at(lines.path(), record.line, "a quote is not closed");
  }
  if (record.text.find('\0') != nowhere)
    fail_at(lines.path(), record.line, "this is not UTF-8 text; save it as such");
  return true;
}

void split_cells(std::string& text, char separator, Cells& cells) {
  cells.clear();
  if (separator == ' ') std::ranges::replace(text, '\t', ' ');
  const char* end = text.data() + text.size();
  for (char* from = text.data(); from < end; ++from) {
    while (*from == ' ' || (*from == '\t' && separator != '\t')) ++from;
    char* first = from;
    char* to = from;
    if (*from == '"') unquote(from, end, to);
    for (; from < end && *from != separator; *to++ = *from++) {
      const bool follows_a_value =
          *from == '#' &&
          is_value(to == first && separator == ' ' && !cells.empty() ? cells.back()
                                                                     : trim({first, to}));
      if (!follows_a_value) continue;
      end = from;
      break;
    }
    cells.push_back(trim({first, to}));
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

Names words_of(std::string_view name) {
  std::string text = replaced(replaced(name, "（", "("), "）", ")");
  std::ranges::replace_if(
      text, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0; }, ' ');
  return split(text, ' ');
}

bool is_comment(std::string_view line) {
  line = trim(line);
  if (!line.starts_with('#')) return line.starts_with('%');
  const auto word = line.substr(0, line.find_first_of(",;|\t "));
  return word != "#N/A" && word != "#NAME?" && (word.size() < 4 || !word.ends_with('!'));
}

bool is_value(std::string_view cell) {
  constexpr std::string_view digits = "0123456789";
  const auto first = cell.find_first_of(digits);
  const auto last = cell.find_last_of(digits);
  if (first == nowhere || cell.find_first_of(";|\t\"") != nowhere || cell.ends_with(','))
    return false;
  if (const auto colon = cell.find(':', first); colon < last)
    return digits.find(cell[colon - 1]) != nowhere;
  return cell.find_first_not_of("+-.,") == first &&
         cell.find_first_not_of("0123456789+-.,'/eEdD") > last;
}

bool is_absent(std::string_view cell) {
  constexpr std::string_view spellings[] = {"", "-", "na", "n/a", "#n/a", "[n/a]", "null", "none"};
  return std::ranges::count(spellings, lower_case(cell)) > 0;
}

bool is_total(std::string_view cell) {
  constexpr std::string_view labels[] = {"total", "totals", "subtotal", "grand total", "sum",
                                         "mean",  "avg",    "average",  "summe",       "gesamt"};
  return !cell.empty() && std::isalpha(static_cast<unsigned char>(cell[0])) != 0 &&
         std::ranges::count(labels, lower_case(cell.substr(0, cell.find(':')))) > 0;
}

std::string csv_cell(const std::string& text) {
  std::string plain = printable(text);
  if (looks_like_formula(plain)) plain.insert(0, "'");
  return plain.find_first_of(",;|\"#%") == nowhere ? plain
                                                   : '"' + replaced(plain, "\"", "\"\"") + '"';
}

std::string unguarded(std::string_view cell) {
  return std::string{cell.substr(cell.starts_with('\'') && looks_like_formula(cell.substr(1)))};
}

}  // namespace perwatt
