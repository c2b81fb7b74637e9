#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/line_reader.hpp"

namespace perwatt {

using Names = std::vector<std::string>;
using Cells = std::vector<std::string_view>;

/// One record of a table, which spans several lines if a quoted cell holds line breaks.
struct CsvRecord {
  long line = 0;
  std::string text;
};

/// Skips lines without a letter or a digit, and returns false at the end of the file.
bool read_record(LineReader& lines, CsvRecord& record);

/// Splits a record into trimmed cells, dropping empty ones at its end and a trailing comment. They
/// point into `text`, which is unquoted in place. A space as `separator` means any run of blanks.
void split_cells(std::string& text, char separator, Cells& cells);

/// The runs of letters and digits in a column's name, as they are spelled.
[[nodiscard]] Names words_of(std::string_view name);
/// Whether the line starts with # or %, other than as a spreadsheet's #N/A or #REF!.
[[nodiscard]] bool is_comment(std::string_view line);
/// Whether the cell looks like a number, with or without a unit, or like a date or a time.
[[nodiscard]] bool is_value(std::string_view cell);
/// Whether the cell is empty, or says that it has no value.
[[nodiscard]] bool is_absent(std::string_view cell);
/// Whether the cell labels a row as the sum or the mean of the others.
[[nodiscard]] bool is_total(std::string_view cell);

/// Text as a cell: quoted if it must be, and guarded by an apostrophe if a spreadsheet would take
/// it for a formula.
[[nodiscard]] std::string csv_cell(const std::string& text);
/// Removes the apostrophe that csv_cell adds.
[[nodiscard]] std::string unguarded(std::string_view cell);

}  // namespace perwatt
