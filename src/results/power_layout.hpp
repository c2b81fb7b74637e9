#pragma once

#include "core/table_reader.hpp"
#include "results/power_trace.hpp"

namespace perwatt {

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
};

/// From the table's first rows. Throws InputError, without the file's name.
[[nodiscard]] TraceLayout find_layout(const TableReader& table, const TraceOptions& options,
                                      Names& notes);

}  // namespace perwatt
