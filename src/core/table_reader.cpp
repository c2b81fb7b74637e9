#include "core/table_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/parse.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

/// The first lines settle the separator, the header and the decimal mark.
constexpr std::size_t sample_lines = 200;
constexpr std::size_t max_lines_ahead = 10'000;
/// Ties go to the earlier separator. The comma comes late, since it may be a decimal mark.
constexpr char separators[] = {';', '\t', '|', ',', ' '};

/// A comment's cells are those after its mark, since NumPy writes its header as one.
Names names_in(std::string text, char separator) {
  if (is_comment(text)) text.erase(0, text.find_first_not_of("#% "));
  Cells cells;
  split_cells(text, separator, cells);
  Names names;
  for (const std::string_view cell : cells) {
    if (separator == ' ' && !names.empty() && cell.find_first_of("([") == 0) {
      names.back().append(" ").append(cell);
    } else {
      names.emplace_back(cell);
    }
  }
  return names;
}

long values_in(const Names& cells) { return std::ranges::count_if(cells, is_value); }
long filled_in(const Names& cells) { return std::ssize(cells) - std::ranges::count(cells, ""); }

/// Picks the separator that yields the most values. Dates and names hold blanks too, so a blank
/// scores only for the plain numbers in excess of the words, not counting a row's name.
char separator_of(const std::deque<CsvRecord>& records) {
  const auto has_semicolon = [](const std::string& cell) {
    return cell.find(';') != std::string::npos && is_value(cell.substr(0, 1));
  };
  const auto score = [&](char separator) {
    long sum = 0;
    for (const CsvRecord& record : records) {
      const Names cells = is_comment(record.text) ? Names{} : names_in(record.text, separator);
      if (cells.size() < 2 || (separator == ' ' && std::ranges::any_of(cells, has_semicolon)))
        continue;
      const long numbers = std::ranges::count_if(cells, [](const std::string& cell) {
        return is_value(cell) && parse_number(replaced(cell, ",", ".").substr(cell[0] == '+'));
      });
      const bool has_name = !is_value(cells[0]) && record.text.find(':') == std::string::npos;
      const long words = std::ssize(cells) - values_in(cells) - (has_name ? 1 : 0);
      sum += separator == ' ' ? std::max(numbers - words, 0L) : values_in(cells);
    }
    // If no separator yields any values, blanks win.
    return 2 * sum + (separator == ' ' && sum == 0 ? 1 : 0);
  };
  return std::ranges::max(separators, {}, score);
}

bool is_unit(const std::string& cell) {
  static const Names units = split(
      "s ms us ns sec seconds min h hz khz mhz ghz w kw mw uw watt watts j kj mj uj joule joules "
      "wh kwh mwh v mv volts °c % m km kg au pc kpc msun m/s km/s au/yr c mb mb/s errs idx "
      "yyyymmdd hh:mm:ss",
      ' ');
  return cell.find_first_of("([") == 0 || std::ranges::count(units, lower_case(cell)) > 0;
}

bool is_row_of_units(const Names& cells) {
  const long units = std::ranges::count_if(cells, is_unit);
  return values_in(cells) == 0 && !cells.empty() && !lower_case(cells[0]).starts_with("time") &&
         units > 0 && 2 * units + std::ranges::count_if(cells, is_absent) >= std::ssize(cells);
}

/// Whether `mark` can only be a decimal one here: 1,200 may be 1200.
bool must_be_decimal(std::string_view text, char mark) {
  const auto at = text.find(mark);
  if (at == std::string::npos) return false;
  std::string cell{text};
  cell[at] = '.';
  return parse_number(cell) && (cell.size() - at != 4 || at > 3 || cell[0] == '0');
}

}  // namespace

TableReader::TableReader(Path file, const std::function<bool(const Names&)>& is_header,
                         std::string_view wanted)
    : lines_(std::move(file)) {
  for (std::size_t taken = 0;
       taken < sample_lines && ahead_.size() < max_lines_ahead && read_record(lines_, record_);) {
    taken += is_comment(record_.text) ? 0 : 1;
    ahead_.push_back(record_);
  }
  separator_ = separator_of(ahead_);
  std::vector<Names> rows;
  for (const CsvRecord& record : ahead_) {
    Names cells = names_in(record.text, separator_);
    if (!is_comment(record.text) && values_in(cells) > 0) rows.push_back(std::move(cells));
  }
  std::ranges::stable_sort(rows, {}, values_in);
  if (!rows.empty()) usual_ = rows[rows.size() / 2];
  find_header(is_header, wanted);
  for (const Names& row : sample()) {
    for (const std::string& cell : row) {
      const std::string number = cell.substr(0, cell.find_last_of("0123456789") + 1);
      has_decimal_commas_ = has_decimal_commas_ || must_be_decimal(number, ',');
      has_decimal_points_ = has_decimal_points_ || must_be_decimal(number, '.');
    }
  }
}

/// The header is the fullest line above the first that is like the usual row.
void TableReader::find_header(const std::function<bool(const Names&)>& is_header,
                              std::string_view wanted) {
  std::tuple<bool, long, long, bool> best{false, 1, 0, true};
  std::size_t first_row = 0;
  bool has_bare_values = false;
  for (std::size_t i = 0; i < ahead_.size(); ++i) {
    const bool is_remark = is_comment(ahead_[i].text);
    Names cells = names_in(ahead_[i].text, separator_);
    const long values = values_in(cells);
    if (!is_remark && values > 0 && 2 * values > values_in(usual_) &&
        (is_value(cells[0]) || !is_value(usual_[0])))
      break;
    // A line of nothing but values is no title, and so is left for the caller.
    has_bare_values = has_bare_values || (!is_remark && values == filled_in(cells));
    if (!has_bare_values && !std::get<0>(best) && (is_header || names_.empty())) first_row = i + 1;
    if (!names_.empty() && std::get<2>(best) == 0 && is_row_of_units(cells)) continue;
    bool is_known = is_header && is_header(cells);
    for (const char separator : separators) {
      if (is_known || !is_header || !is_header(names_in(ahead_[i].text, separator))) continue;
      cells = names_in(ahead_[i].text, separator);
      is_known = true;
    }
    const std::tuple rank{is_known, std::min(filled_in(cells), std::max(filled_in(usual_), 2L)),
                          -values, !is_remark};
    if (rank <= std::tuple{false, 1L, 0L, true} || rank < best || values == filled_in(cells))
      continue;
    best = rank;
    names_ = cells;
    header_line_ = ahead_[i].line;
    headings_ = {ahead_[i].text};
    if (is_known || !is_header) first_row = i + 1;
  }
  if (is_header && !std::get<0>(best)) {
    // Unknown column names may mean another order of columns, so they are refused. A title is not.
    const auto is_short = [](const std::string& name) { return name.size() <= 3; };
    if (!names_.empty() && names_.size() == usual_.size() &&
        (separator_ != ' ' || std::ranges::count_if(names_, is_short) + 1 >= std::ssize(names_)))
      fail_at(lines_.path(), header_line_, fmt::format("its columns are not named {}", wanted));
    names_.clear();
  }
  ahead_.erase(ahead_.begin(), ahead_.begin() + static_cast<long>(first_row));
  // Repeated tabs may only be there to align the columns.
  if (separator_ == '\t' && filled_in(names_) == filled_in(usual_)) std::erase(names_, "");
  if (!names_.empty() && !ahead_.empty()) take_units();
}

void TableReader::take_units() {
  Names units = names_in(ahead_[0].text, separator_);
  if (!is_row_of_units(units)) return;
  if (units.size() > names_.size()) std::erase(units, "");
  for (std::size_t i = 0; i < std::min(units.size(), names_.size()); ++i) {
    if (!is_unit(units[i])) continue;
    std::erase_if(units[i], [](char c) { return c == '(' || c == ')' || c == '[' || c == ']'; });
    const std::string name = lower_case(names_[i]);
    const std::string unit = lower_case(units[i]);
    const bool is_named =
        name.ends_with("_" + unit) || (unit.size() > 2 && name.ends_with("_" + unit.substr(0, 1)));
    if (!is_named && !is_absent(unit)) names_[i] += " (" + units[i] + ")";
  }
  headings_.push_back(ahead_[0].text);
  ahead_.pop_front();
}

bool TableReader::split_row(std::string& text, Cells& cells) const {
  // Where the first column holds names, "#2" is a name and not a comment.
  const bool is_numbered = text.starts_with('#') && !usual_.empty() && !is_value(usual_[0]) &&
                           is_value(text.substr(1, 1));
  const auto is_again = [&](const std::string& heading) {
    return replaced(text, "\uFEFF", "") == heading;
  };
  if ((is_comment(text) && !is_numbered) ||
      (!is_value(text.substr(0, 1)) && std::ranges::any_of(headings_, is_again)))
    return false;
  split_cells(text, separator_, cells);
  const long width = names_.empty() ? filled_in(usual_) : std::ssize(names_);
  if (std::ssize(cells) <= width) return true;
  if (cells[width].starts_with('#')) cells.resize(width);
  if (separator_ == '\t' && std::ranges::count(cells, "") + width == std::ssize(cells))
    std::erase(cells, "");
  return true;
}

std::vector<Names> TableReader::sample() const {
  std::vector<Names> rows;
  Cells cells;
  for (CsvRecord record : ahead_) {
    if (!split_row(record.text, cells)) continue;
    rows.emplace_back(cells.begin(), cells.end()).resize(std::max(names_.size(), usual_.size()));
  }
  return rows;
}

bool TableReader::next() {
  do {
    if (!ahead_.empty()) {
      record_ = std::move(ahead_.front());
      ahead_.pop_front();
    } else if (!read_record(lines_, record_)) {
      return false;
    }
  } while (!split_row(record_.text, cells_));
  // With blanks as separators, a short row does not show which cell is missing.
  if (!names_.empty() && cells_.size() != names_.size() &&
      (cells_.size() > names_.size() || separator_ == ' '))
    fail(fmt::format("it has {}, and the header {}", count_of(cells_.size(), "cell"),
                     names_.size()));
  return true;
}

double TableReader::number(std::string_view cell) const {
  if (cell.starts_with('+')) cell.remove_prefix(1);
  if (has_decimal_commas_ && separator_ != ',' && cell.find('.') != std::string::npos &&
      !must_be_decimal(cell, '.'))
    return NAN;
  if (const auto plain = parse_number(cell)) return *plain;
  std::string text{cell};
  std::ranges::replace_if(
      text, [](char c) { return c == 'D' || c == 'd'; }, 'e');  // Fortran writes 1D3.
  if (must_be_decimal(text, ',') || (has_decimal_commas_ && !has_decimal_points_))
    std::ranges::replace(text, ',', '.');
  return parse_number(text).value_or(NAN);
}

bool TableReader::may_be_thousands(std::string_view cell) const {
  return !has_decimal_points_ && separator_ != ',' && cell.find('.') != std::string::npos &&
         !must_be_decimal(cell, '.');
}

std::string TableReader::number_fault(std::string_view column, std::string_view cell) const {
  return fmt::format(
      "{} is '{:.60}', which is not a plain number; write it with no unit or thousands separator, "
      "and a decimal {}",
      column, cell, has_decimal_commas_ ? "comma like the others" : "point");
}

}  // namespace perwatt
