#include "commands/green500/core_power.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "core/line_reader.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

using Readings = std::span<const PowerReading>;

/// One meter of a trace. `file` names the meter too, for messages.
struct MeterView {
  MeterView(const PowerTrace& trace, const MeterLog& meter)
      : file(trace.file.string() +
             (trace.meters.size() == 1 ? "" : ", meter " + printable(meter.name))),
        clock(trace.clock),
        is_energy(trace.is_energy),
        readings(meter.readings) {}

  Path file;
  Clock clock;
  bool is_energy;
  Readings readings;
};

Readings within(const MeterView& trace, TimeSpan span) {
  return {std::ranges::lower_bound(trace.readings, span.start, {}, &PowerReading::time),
          std::ranges::upper_bound(trace.readings, span.end, {}, &PowerReading::time)};
}

/// The readings within the span, and the nearest one beyond each of its ends.
Readings around(const MeterView& trace, TimeSpan span) {
  auto first = std::ranges::upper_bound(trace.readings, span.start, {}, &PowerReading::time);
  auto last = std::ranges::lower_bound(trace.readings, span.end, {}, &PowerReading::time);
  return {first - (first == trace.readings.begin() ? 0 : 1),
          last + (last == trace.readings.end() ? 0 : 1)};
}

std::vector<double> intervals_of(Readings readings) {
  std::vector<double> intervals;
  for (std::size_t i = 1; i < readings.size(); ++i)
    intervals.push_back((readings[i].time - readings[i - 1].time).value);
  return intervals;
}

/// The median interval in the span. If the span has so few that a gap could be the median, it is
/// that of the whole trace.
Seconds usual_interval(const MeterView& trace, TimeSpan span) {
  const Readings near = around(trace, span);
  const auto intervals = intervals_of(near.size() > 5 ? near : trace.readings);
  return {intervals.empty() ? 0 : median(intervals)};
}

void check_coverage(const MeterView& trace, TimeSpan span, std::string_view name,
                    Seconds interval) {
  const TimeSpan all{trace.readings.front().time, trace.readings.back().time};
  const Seconds slack = std::min(interval, span.length() * 0.1);
  if (all.start <= span.start + slack && all.end >= span.end - slack) return;
  const auto text = [&](Seconds time) { return describe({time, trace.clock}); };
  throw InputError(fmt::format(
      "{} does not cover the {}: its readings are from {} to {}, and the {} from {} to {}.{}",
      trace.file.string(), name, text(all.start), text(all.end), name, text(span.start),
      text(span.end), trace.clock == Clock::elapsed ? "" : " Check --power-zone and --run-zone."));
}

void check_gaps(const MeterView& trace, TimeSpan span, std::string_view name, Seconds usual,
                Seconds allowed) {
  const Readings near = around(trace, span);
  for (std::size_t i = 1; i < near.size(); ++i) {
    const TimeSpan gap{std::max(near[i - 1].time, span.start), std::min(near[i].time, span.end)};
    // A counter loses nothing by a gap between two readings that both count.
    const bool is_inside = near[i - 1].time >= span.start && near[i].time <= span.end;
    if (gap.length() <= allowed || (trace.is_energy && is_inside)) continue;
    fail_at(trace.file, near[i].line,
            fmt::format("the {} has a gap of {:.6g} s from {}, where readings are {:.6g} s apart. "
                        "To accept that, give --max-gap",
                        name, gap.length().value, describe({gap.start, trace.clock}), usual.value));
  }
}

/// The time that a reading stands for; 0 if its interval crosses an edge.
Seconds weight_of(Readings inside, std::size_t i, TimeSpan span, Stamps stamps, Seconds usual) {
  const Seconds time = inside[i].time;
  const Seconds before = i > 0 ? time - inside[i - 1].time : usual;
  const Seconds after = i + 1 < inside.size() ? inside[i + 1].time - time : usual;
  if (stamps == Stamps::starts) return time + after <= span.end ? after : Seconds{};
  if (stamps == Stamps::ends) return time - before >= span.start ? before : Seconds{};
  return (before + after) * 0.5;
}

/// A counter that is read more often than it ticks is exact only just after a tick.
Readings between_ticks(Readings readings) {
  if (std::ranges::adjacent_find(readings, {}, &PowerReading::value) == readings.end())
    return readings;
  const auto first =
      std::ranges::upper_bound(readings, readings.front().value, {}, &PowerReading::value);
  const auto last =
      std::ranges::lower_bound(readings, readings.back().value, {}, &PowerReading::value);
  return first < last ? Readings{first, last + 1} : readings.first(1);
}

/// Meters report a fault as 0, or as a huge number such as 65535.
void check_extremes(const MeterView& trace, Readings inside, std::string_view name) {
  std::vector<double> values(inside.size());
  std::ranges::transform(inside, values.begin(), &PowerReading::value);
  const double usual = median(std::move(values));
  const auto [lowest, highest] = std::ranges::minmax(inside, {}, &PowerReading::value);
  if (lowest.value * dropout_ratio <= usual)
    fail_at(trace.file, lowest.line,
            fmt::format("the power is {:.6g} within the {}, which is a gap", lowest.value, name));
  if (highest.value > 10 * usual)
    fail_at(trace.file, highest.line,
            fmt::format("the power is over ten times its median in the {}", name));
}

/// A wrong reading of a counter shows as a fall, unless it is the first or the last that counts,
/// or a gap hides it.
void check_steps(const MeterView& trace, Readings inside, std::string_view name, Seconds allowed) {
  if (inside.size() < 4) return;
  const Readings ticks = between_ticks(inside);
  std::vector<double> steps;
  for (std::size_t i = 1; i < ticks.size(); ++i) {
    if (ticks[i].value != ticks[i - 1].value) steps.push_back(ticks[i].value - ticks[i - 1].value);
  }
  if (steps.size() < 3) return;
  const double usual_step = median(std::move(steps));
  const double energy = ticks.back().value - ticks.front().value;
  const Seconds time = ticks.back().time - ticks.front().time;
  for (std::size_t i = 1; i < ticks.size(); ++i) {
    const double step = ticks[i].value - ticks[i - 1].value;
    const Seconds interval = ticks[i].time - ticks[i - 1].time;
    const double expected = (energy - step) * (interval / (time - interval));
    if ((i == 1 || i + 1 == ticks.size()) && step > 10 * std::max(expected, usual_step))
      fail_at(
          trace.file, ticks[i].line,
          fmt::format("at an edge of the {}, the counter leaps by over ten times its usual step",
                      name));
    if (interval > allowed && step + usual_step < expected / 2)
      fail_at(trace.file, ticks[i].line,
              fmt::format("in a gap of the {}, the counter rose by under half as much as "
                          "elsewhere, so it may have been reset. To accept that, give --max-gap",
                          name));
  }
}

/// A logger that asks several meters in turn writes a burst of rows, and then waits.
void check_bursts(const MeterView& trace, Readings inside) {
  const auto intervals = intervals_of(inside);
  std::vector<double> waits;
  for (std::size_t i = 1; i < intervals.size(); ++i) {
    if (intervals[i - 1] > 5 * intervals[i]) waits.push_back(intervals[i - 1]);
  }
  if (waits.size() >= 3 &&
      2 * std::reduce(waits.begin(), waits.end()) > (inside.back().time - inside[0].time).value)
    fail_at(trace.file, inside[0].line, fmt::format("the rows come in bursts. {}", label_remedy));
}

/// The power is 0 if too few readings count.
Average mean_of(const MeterView& trace, TimeSpan span, Stamps stamps, Seconds usual) {
  const Readings inside = within(trace, span);
  Average average{.span = span, .usual_interval = usual};
  Joules energy;
  Seconds time;
  if (trace.is_energy && !inside.empty()) {
    const Readings ticks = between_ticks(inside);
    energy = {ticks.back().value - ticks.front().value};
    time = ticks.back().time - ticks.front().time;
    average.readings = std::ssize(inside);
  }
  for (std::size_t i = 0; !trace.is_energy && i < inside.size(); ++i) {
    const Seconds weight = weight_of(inside, i, span, stamps, usual);
    energy += Watts{inside[i].value} * weight;
    time += weight;
    average.readings += weight.value > 0 ? 1 : 0;
  }
  if (time.value > 0) average.power = energy / time;
  return average;
}

Average average_of(const MeterView& trace, const std::vector<TraceDefect>& defects, TimeSpan span,
                   std::string_view name, const Averaging& averaging) {
  const Seconds usual = usual_interval(trace, span);
  const Seconds allowed =
      averaging.longest_gap.value_or(usual * (trace.is_energy ? 2.5 : 1.5) + Seconds{1});
  for (const TraceDefect& defect : defects) {
    const bool is_inside = defect.from >= span.start && defect.to <= span.end;
    const Seconds overlap = std::min(defect.to, span.end) - std::max(defect.from, span.start);
    if (!defect.is_outage && is_inside)
      fail_at(trace.file, defect.line, fmt::format("within the {}, {}", name, defect.fault));
    if (defect.is_outage && !is_inside && overlap > allowed)
      fail_at(trace.file, defect.line,
              fmt::format("for {:.6g} s at an edge of the {}, {}. To accept that, give --max-gap",
                          overlap.value, name, defect.fault));
  }
  check_coverage(trace, span, name, usual);
  if (!trace.is_energy) check_bursts(trace, within(trace, span));
  if (trace.is_energy) check_steps(trace, within(trace, span), name, allowed);
  check_gaps(trace, span, name, usual, allowed);
  Average average = mean_of(trace, span, averaging.stamps, usual);
  if (average.readings < (trace.is_energy ? 2 : 1)) {
    throw InputError(
        fmt::format("{} has too few readings in the {}: that takes {:.6g} s, and they "
                    "are {:.6g} s apart.",
                    trace.file.string(), name, span.length().value, usual.value));
  }
  const Readings inside = within(trace, span);
  const auto intervals = intervals_of(inside.size() > 1 ? inside : around(trace, span));
  average.shortest_interval = {std::ranges::min(intervals)};
  average.longest_interval = {std::ranges::max(intervals)};
  average.uncovered = std::max(inside.front().time - span.start, span.end - inside.back().time);
  return average;
}

}  // namespace

Average average_power(const PowerTrace& trace, TimeSpan span, std::string_view name,
                      const Averaging& averaging) {
  std::optional<Average> all;
  for (const MeterLog& meter : trace.meters) {
    const Average one = average_of({trace, meter}, meter.defects, span, name, averaging);
    if (!all) {
      all = one;
      continue;
    }
    all->power += one.power;
    all->readings = std::min(all->readings, one.readings);
    all->shortest_interval = std::min(all->shortest_interval, one.shortest_interval);
    for (const auto worst :
         {&Average::usual_interval, &Average::longest_interval, &Average::uncovered})
      (*all).*worst = std::max((*all).*worst, one.*worst);
  }
  if (!std::isnormal(all->power.value))
    throw InputError(fmt::format("{} shows no power in the {}.", trace.file.string(), name));
  // An idle outlet may flicker about 0, and does not matter.
  const double least = all->power.value / 10 / static_cast<double>(trace.meters.size());
  for (const MeterLog& meter : trace.meters) {
    const Readings inside = within({trace, meter}, span);
    if (!trace.is_energy && std::ranges::max(inside, {}, &PowerReading::value).value > least)
      check_extremes({trace, meter}, inside, name);
  }
  return *all;
}

int hours_to_higher_power(const PowerTrace& trace, TimeSpan span) {
  constexpr double far_higher = 1.25;
  constexpr int widest_offset = 14;
  const auto power_after = [&](int hours) {
    const Seconds shift{3600.0 * hours};
    const TimeSpan moved{span.start + shift, span.end + shift};
    Watts sum;
    for (const MeterLog& meter : trace.meters) {
      if (hours != 0 &&
          (moved.start < meter.readings.front().time || moved.end > meter.readings.back().time))
        return Watts{};
      sum += mean_of({trace, meter}, moved, Stamps::unstated, usual_interval({trace, meter}, span))
                 .power;
    }
    return sum;
  };
  int best = 0;
  for (int hours = -widest_offset; hours <= widest_offset; ++hours) {
    if (power_after(hours) > power_after(best)) best = hours;
  }
  return power_after(best) > power_after(0) * far_higher ? best : 0;
}

}  // namespace perwatt
