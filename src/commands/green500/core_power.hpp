#pragma once

#include <optional>
#include <string_view>

#include "commands/green500/power_trace.hpp"

namespace perwatt {

/// A span of time on a trace's clock.
struct TimeSpan {
  Seconds start;
  Seconds end;

  [[nodiscard]] Seconds length() const { return end - start; }
};

/// Which moment of its interval a reading of power is stamped with.
enum class Stamps { unstated, starts, ends };

struct Averaging {
  Stamps stamps = Stamps::unstated;
  /// By default, one and a half usual intervals and a second; for a counter, one interval more.
  std::optional<Seconds> longest_gap;
};

struct Average {
  TimeSpan span;
  Watts power;
  /// The number of readings in the average.
  long readings = 0;
  Seconds usual_interval;
  Seconds shortest_interval;
  Seconds longest_interval;
  /// The longer of the times between an edge and the nearest reading inside.
  Seconds uncovered;
};

/// The sum of the meters' averages, each from its readings within `span`: power weighted by time,
/// or the energy from the first to the last. Throws InputError, which calls the span `name`, if the
/// trace misses any of it or has a gap or a defect there.
[[nodiscard]] Average average_power(const PowerTrace& trace, TimeSpan span, std::string_view name,
                                    const Averaging& averaging);

/// The whole hours by which to move `span` for a far higher power, as if the trace were in another
/// time zone; 0 if there are none.
[[nodiscard]] int hours_to_higher_power(const PowerTrace& trace, TimeSpan span);

}  // namespace perwatt
