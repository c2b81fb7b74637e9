#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/file.hpp"

namespace perwatt {

struct CsvRow {
  int line = 0;
  std::vector<std::string> cells;
};

/// A table as people and spreadsheets save it: with commas, semicolons, tabs or bars, column names
/// in any case and order, and titles, comments or empty rows about. Faults are InputError, with
/// the file and the line.
class CsvTable {
 public:
  /// The header is the first line that has `key_column`.
  CsvTable(Path file, const std::string& key_column);

  [[nodiscard]] const std::vector<CsvRow>& rows() const { return rows_; }

  /// Empty if the cell is, or there is no such column.
  [[nodiscard]] std::string text(const CsvRow& row, const std::string& column) const;
  [[nodiscard]] std::optional<double> number(const CsvRow& row, const std::string& column) const;

  [[noreturn]] void fail(int line, const std::string& fault) const;

 private:
  void take_header(const std::string& line, int number, const std::string& key_column);
  void take_row(const std::string& line, int number);

  Path file_;
  char separator_ = ',';
  std::vector<std::string> header_;
  std::vector<CsvRow> rows_;
  /// Whether some cell can only be a number with that decimal mark.
  bool has_decimal_commas_ = false;
  bool has_decimal_points_ = false;
};

/// Quoted, if it must be.
[[nodiscard]] std::string csv_cell(const std::string& text);

}  // namespace perwatt
