#pragma once

#include "commands/green500/power_columns.hpp"
#include "core/file.hpp"
#include "core/timestamp.hpp"

namespace perwatt {

/// What the user says about a meter's file.
struct TraceOptions {
  std::optional<std::string> time_column;
  /// Names, or shell patterns: of the columns to add up, of those that name a row's meter, and of
  /// the meters to add up.
  Names columns, meter_columns, meters;
  std::optional<MeterUnit> unit;
  std::optional<TimeZone> zone;
  DateOrder date_order = DateOrder::unknown;
};

struct PowerReading {
  Seconds time;
  /// The sum of the columns: in watts or joules, or as written if the trace has no unit.
  double value = 0;
  long line = 0;
};

/// A row that gave no reading, or a counter that fell. It matters only within the time of interest.
struct TraceDefect {
  Seconds from;
  Seconds to;
  long line = 0;
  std::string fault;
  /// A counter missed several polls, which matters only across an edge of that time.
  bool is_outage = false;
};

struct MeterLog {
  /// Empty unless the file has a row for each meter.
  std::string name;
  /// In order of time, without repeated rows; never empty.
  std::vector<PowerReading> readings;
  std::vector<TraceDefect> defects;
};

struct PowerTrace {
  Path file;
  Clock clock = Clock::utc;
  std::vector<std::string> columns;
  bool has_unit = false;
  /// The readings are of cumulative energy, not of power.
  bool is_energy = false;
  /// A reading such as 1.200 was taken to have a decimal point, with nothing to confirm that.
  bool may_have_thousands = false;
  std::vector<MeterLog> meters;
  /// Rows without a time, such as one of totals.
  std::vector<long> timeless_lines;
  std::vector<std::string> notes;
};

/// No load changes by this factor, but a meter that drops out does, as does 998 beside 1.002.
constexpr double dropout_ratio = 500;
constexpr const char* label_remedy =
    "If the rows are from several meters, a column must name them, as nvidia-smi's index does; "
    "choose it with --meter-column";

/// Reads a meter's table in one pass, which keeps one number for each row.
/// Throws InputError with the file and the line.
[[nodiscard]] PowerTrace read_power_trace(const Path& file, const TraceOptions& options);

}  // namespace perwatt
