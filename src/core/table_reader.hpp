#pragma once

#include <deque>
#include <functional>

#include "core/csv.hpp"

namespace perwatt {

/// Reads a table as people and programs save it, a row at a time; docs/tables.md has the forms.
/// Below the header, every line is a row for the caller to use or refuse, unless it is blank, a
/// comment or the header again. Faults are InputError, with the file and the line.
class TableReader {
 public:
  /// If `is_header` is given, only a line that passes it is a header, and `wanted` says what such a
  /// line holds.
  explicit TableReader(Path file, const std::function<bool(const Names&)>& is_header = {},
                       std::string_view wanted = "");

  /// The column names, if there is a header. A unit from the row below it is added in brackets.
  [[nodiscard]] const Names& names() const { return names_; }
  [[nodiscard]] long header_line() const { return header_line_; }
  /// The rows that were read ahead and that `next` has not yet taken, padded to one length.
  [[nodiscard]] std::vector<Names> sample() const;

  /// Moves to the next row. False at the end of the file.
  bool next();
  [[nodiscard]] long line() const { return record_.line; }
  [[nodiscard]] const Cells& cells() const { return cells_; }
  /// A cell beyond the end of the row is empty.
  [[nodiscard]] std::string_view operator[](std::size_t column) const {
    return column < cells_.size() ? cells_[column] : "";
  }

  /// Returns NaN unless the cell is a finite number. 1,200 is ambiguous, and so is NaN too, unless
  /// the table's other numbers show the decimal mark.
  [[nodiscard]] double number(std::string_view cell) const;
  /// Whether the cell is like 1.200, and no other number shows the point to be a decimal one.
  [[nodiscard]] bool may_be_thousands(std::string_view cell) const;
  /// What is wrong with a cell that `number` refuses, and the remedy.
  [[nodiscard]] std::string number_fault(std::string_view column, std::string_view cell) const;
  /// Refuses the current row.
  [[noreturn]] void fail(const std::string& fault) const { fail_at(lines_.path(), line(), fault); }

 private:
  void find_header(const std::function<bool(const Names&)>& is_header, std::string_view wanted);
  void take_units();
  /// Returns false for a comment or a repeated header.
  bool split_row(std::string& text, Cells& cells) const;

  LineReader lines_;
  std::deque<CsvRecord> ahead_;
  char separator_ = ',';
  /// The row with the median number of values, which stands for a typical one.
  Names usual_;
  Names names_;
  long header_line_ = 0;
  /// The header's lines as they stand in the file.
  Names headings_;
  /// Whether some cell can only be a number with that decimal mark.
  bool has_decimal_commas_ = false;
  bool has_decimal_points_ = false;
  CsvRecord record_;
  Cells cells_;
};

}  // namespace perwatt
