#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/units.hpp"

namespace date {
class time_zone;
}

namespace perwatt {

enum class Clock {
  utc,
  /// A wall clock of no stated zone.
  local,
  /// Time counted from an origin that only the user knows.
  elapsed
};

/// Unless it is elapsed, `time` counts from 1970 on its clock.
struct Timestamp {
  Seconds time;
  Clock clock = Clock::utc;
};

/// Gives text such as "2024-01-31 10:00:00.25 UTC".
[[nodiscard]] std::string describe(Timestamp stamp);

enum class DateOrder { unknown, day_first, month_first };

/// Reads a date with its time of day, as programs and spreadsheets write them, or a number: Unix
/// time in s, ms, µs or ns if it is large enough for that, else elapsed time.
class TimeParser {
 public:
  explicit TimeParser(DateOrder order = DateOrder::unknown) : order_(order) {}

  /// Throws InputError for a date such as 01/02/2024, unless the order was given or an earlier
  /// date showed it.
  [[nodiscard]] std::optional<Timestamp> parse(std::string_view text);

 private:
  DateOrder order_;
  /// The format of the last date, which is tried first.
  std::string format_;
};

class TimeZone {
 public:
  /// "UTC", "+02:00" or "Europe/Berlin". Throws InputError for a zone that is not known.
  explicit TimeZone(const std::string& name);

  /// Converts a local time, and returns any other unchanged. In the hour that the end of daylight
  /// saving repeats, it takes the first time that is not before `after`. Throws InputError for such
  /// a time without `after`, and for a time that daylight saving skips.
  [[nodiscard]] Timestamp to_utc(Timestamp stamp, std::optional<Seconds> after = {}) const;

 private:
  std::optional<Seconds> offset_;
  const date::time_zone* zone_ = nullptr;
};

}  // namespace perwatt
