#pragma once

#include <string>
#include <string_view>

#include "core/input_file.hpp"

namespace perwatt {

/// Throws the InputError for a fault in a user's file. `fault` has no full stop.
[[noreturn]] void fail_at(const Path& file, long line, const std::string& fault);

/// Reads a user's text file or pipe, plain or gzip, line by line. Lines may end in LF, CRLF or CR,
/// and no-break spaces become plain ones. Faults are thrown as InputError.
class LineReader {
 public:
  explicit LineReader(Path file);

  /// Returns false at the end of the file.
  bool next(std::string& line);

  /// The number of the last line read, counted from 1.
  [[nodiscard]] long number() const { return number_; }
  [[nodiscard]] const Path& path() const { return file_.path(); }

 private:
  bool refill();

  InputFile file_;
  std::string block_;
  std::size_t used_ = 0;
  long number_ = 0;
  bool follows_return_ = false;
};

}  // namespace perwatt
