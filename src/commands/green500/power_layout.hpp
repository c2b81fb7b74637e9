#pragma once

#include "commands/green500/power_trace.hpp"
#include "core/table_reader.hpp"

namespace perwatt {

/// Watches a column that is not read. If it tells one meter's rows apart, they are several meters',
/// and their mean would pass for the sum.
class UnreadColumn {
 public:
  UnreadColumn(std::size_t place, bool is_text) : place_(place), is_text_(is_text) {}

  /// `is_first_time` holds for a row with the time of the first.
  void watch(const TableReader& table, bool is_first_time);
  [[nodiscard]] bool tells_rows_apart() const;
  [[nodiscard]] std::size_t place() const { return place_; }

 private:
  std::size_t place_;
  bool is_text_;
  bool differs_at_one_time_ = false;
  std::string first_, previous_;
  long rows_ = 0, changes_ = 0;
  /// These follow the first cell as it comes back. A steady return takes as long as the last.
  long returns_ = 0, steady_returns_ = 0, last_return_ = 0, period_ = 0;
};

/// What each column of a meter's file is for.
struct TraceLayout {
  /// Without a header, "column 1" and so on.
  Names names;
  std::size_t time = 0;
  /// The time of day is in the column after the date.
  bool is_time_split = false;
  /// Seconds in the unit of elapsed times.
  double elapsed_scale = 1;
  std::vector<PowerColumn> readings;
  /// Together they name a row's meter. Each says whether it may name a quantity instead.
  std::vector<std::pair<std::size_t, bool>> labels;
  std::optional<std::size_t> unit;
  std::vector<UnreadColumn> unread;
};

/// Works it out from the table's first rows. Throws InputError, without the file's name.
[[nodiscard]] TraceLayout find_layout(const TableReader& table, const TraceOptions& options,
                                      Names& notes);

}  // namespace perwatt
