#include "commands/green500/assessment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "core/text.hpp"
#include "perwatt/errors.hpp"
#include "results/thinning.hpp"

namespace perwatt {
namespace {

TimeSpan on_clock_of(const PowerTrace& trace, const Period& period, std::string_view name) {
  const std::string file = trace.file.string();
  for (const Timestamp stamp : {period.start, period.end}) {
    if (stamp.clock == trace.clock) continue;
    if (stamp.clock == Clock::elapsed || trace.clock == Clock::elapsed) {
      throw InputError(fmt::format(
          "{} has times such as {}, and the {} has {}. Give both as dates or as Unix time, or both "
          "as elapsed seconds.",
          file, describe({trace.meters[0].readings[0].time, trace.clock}), name, describe(stamp)));
    }
    throw InputError(
        trace.clock == Clock::local
            ? fmt::format("The {}'s times have a zone, and those of {} have none. Give it with "
                          "--power-zone, such as UTC or Europe/Berlin.",
                          name, file)
            : fmt::format("The times of {} have a zone, and the {}'s have none. Give it with "
                          "--run-zone, such as UTC or Europe/Berlin.",
                          file, name));
  }
  if (period.end.time <= period.start.time) {
    throw InputError(fmt::format("The {} ends at {}, which is not after its start at {}.", name,
                                 describe(period.end), describe(period.start)));
  }
  return {period.start.time, period.end.time};
}

/// Two clocks of no stated zone are compared as written, unless the power speaks against it.
void check_same_clock(const PowerTrace& trace, TimeSpan core) {
  const int hours = hours_to_higher_power(trace, core);
  if (hours == 0) return;
  throw InputError(fmt::format(
      "{} shows far more power {} h {} the core phase than in it, so its clock may not be the "
      "log's. State both with --power-zone and --run-zone; if they agree, give the same zone.",
      trace.file.string(), std::abs(hours), hours > 0 ? "after" : "before"));
}

/// The limits are so wide that they leave two units to any machine under a megawatt.
bool could_exist(double gflops, Watts power) {
  const double efficiency = gflops / power.value;
  return efficiency > 1e-3 && efficiency <= 1e3 && power < Watts{1e9};
}

/// For readings that name no unit: the only one that is physically possible, if there is one.
MeterUnit only_possible_unit(const Submission& submission, const PowerTrace& trace, Watts mean) {
  std::vector<MeterUnit> possible;
  for (const char* symbol : {"uW", "mW", "W", "kW", "MW"}) {
    const MeterUnit unit = *parse_meter_unit(symbol);
    if (could_exist(submission.gflops, submission.coverage.whole_machine(mean * unit.scale)))
      possible.push_back(unit);
  }
  const auto& readings = trace.meters[0].readings;
  const bool may_be_energy = std::ranges::is_sorted(readings, {}, &PowerReading::value) &&
                             readings.front().value < readings.back().value;
  if (possible.size() == 1 && !may_be_energy) return possible[0];
  throw InputError(fmt::format(
      "In {}, no unit is given for {}. Name it with --unit: W, kW or MW for power, or J, Wh or kWh "
      "for cumulative energy.",
      trace.file.string(), some_names(trace.columns)));
}

void add_warnings(Green500& green, const PowerTrace& trace) {
  const auto& nodes = green.coverage.nodes;
  if (!could_exist(green.gflops, green.power))
    green.warnings.emplace_back("No machine has such a figure. Check the rate and the unit.");
  if (nodes && nodes->measured < nodes->total && !green.coverage.interconnect) {
    green.warnings.emplace_back(
        "The figure has no interconnect beyond what the meter saw. Add it with "
        "--interconnect-power, or give 0W if the meter saw its share.");
  }
  std::vector<const TraceDefect*> faults;
  for (const MeterLog& meter : trace.meters) {
    for (const TraceDefect& defect : meter.defects) {
      if (!defect.is_outage) faults.push_back(&defect);
    }
  }
  if (!faults.empty()) {
    green.warnings.push_back(
        printable(fmt::format("Faulty rows outside the core phase: {}. The first is line {}: {}.",
                              faults.size(), faults[0]->line, faults[0]->fault)));
  }
  if (!trace.timeless_lines.empty()) {
    green.warnings.push_back(fmt::format(
        "Rows without a time, such as one of totals, are left out: {}. The first is line {}.",
        trace.timeless_lines.size(), trace.timeless_lines[0]));
  }
}

/// No machine has reached 100 Gflop/s per watt, so there a reading such as 1.200 may well be 1200.
void check_thousands(const Green500& green, const PowerTrace& trace) {
  if (!trace.may_have_thousands || green.gflops_per_w() <= 100) return;
  throw InputError(fmt::format(
      "{} gives {:.4g} W and {:.4g} Gflop/s per watt, which no machine reaches. If the point in a "
      "reading such as 1.200 marks thousands, save the file without thousands separators.",
      trace.file.string(), green.power.value, green.gflops_per_w()));
}

/// A counter gives the power between its ticks, and none where it fell.
std::vector<PowerPoint> meter_power(const PowerTrace& trace, const MeterLog& meter, double scale) {
  std::vector<PowerPoint> points;
  points.reserve(meter.readings.size());
  const PowerReading* tick = meter.readings.data();
  for (const PowerReading& reading : meter.readings) {
    if (!trace.is_energy) {
      points.push_back({reading.time, Watts{reading.value * scale}});
    } else if (reading.value != tick->value && reading.time > tick->time) {
      const Watts power = Joules{reading.value - tick->value} / (reading.time - tick->time);
      points.push_back({reading.time, power > Watts{} ? std::optional{power} : std::nullopt});
      tick = &reading;
    }
  }
  return points;
}

/// Sums the meters at the times of the one with the most points. Each other adds its next point.
std::vector<PowerPoint> total_power(const PowerTrace& trace, double scale) {
  std::vector<std::vector<PowerPoint>> meters;
  for (const MeterLog& meter : trace.meters) meters.push_back(meter_power(trace, meter, scale));
  std::ranges::sort(meters, std::greater{}, [](const auto& points) { return points.size(); });
  for (std::size_t i = 1; i < meters.size() && !meters[i].empty(); ++i) {
    for (PowerPoint& sum : meters[0]) {
      const auto next = std::ranges::lower_bound(meters[i], sum.time, {}, &PowerPoint::time);
      const auto part = (next == meters[i].end() ? meters[i].back() : *next).power;
      sum.power = sum.power && part ? std::optional{*sum.power + *part} : std::nullopt;
    }
  }
  return std::move(meters[0]);
}

/// The core phase keeps its detail, however long the rest is.
std::vector<PowerPoint> thinned_around(const std::vector<PowerPoint>& points, TimeSpan core) {
  constexpr std::size_t points_per_part = 1000;
  const auto first = std::ranges::lower_bound(points, core.start, {}, &PowerPoint::time);
  const auto last = std::ranges::upper_bound(points, core.end, {}, &PowerPoint::time);
  std::vector<PowerPoint> kept;
  for (const auto part : {std::span{points.begin(), first}, {first, last}, {last, points.end()}}) {
    std::vector<std::optional<double>> watts;
    for (const PowerPoint& point : part)
      watts.push_back(point.power ? std::optional{point.power->value} : std::nullopt);
    for (const std::size_t i : extremes_of(watts, points_per_part))
      kept.push_back({part[i].time - core.start, part[i].power});
  }
  return kept;
}

}  // namespace

Watts Coverage::whole_machine(Watts measured) const {
  const double scale =
      nodes ? static_cast<double>(nodes->total) / static_cast<double>(nodes->measured) : 1;
  return measured * scale + interconnect.value_or(Watts{});
}

Green500 assess(const Submission& submission, const PowerTrace& trace) {
  const TimeSpan core = on_clock_of(trace, submission.core, "core phase");
  Green500 green{.gflops = submission.gflops,
                 .core = average_power(trace, core, "core phase", submission.averaging),
                 .clock = trace.clock,
                 .stamps = submission.averaging.stamps,
                 .coverage = submission.coverage,
                 .columns = trace.columns,
                 .is_energy = trace.is_energy,
                 .notes = trace.notes,
                 .warnings = submission.warnings};
  Names meters;
  for (const MeterLog& meter : trace.meters) meters.push_back(meter.name);
  if (meters.size() > 1)
    green.notes.push_back(
        fmt::format("{} meters are added up: {}.", meters.size(), some_names(meters)));
  if (submission.is_logged && trace.clock == Clock::local) {
    check_same_clock(trace, core);
    green.notes.emplace_back("Neither file names a time zone, so times are compared as written.");
  }
  const MeterUnit unit =
      trace.has_unit ? MeterUnit{} : only_possible_unit(submission, trace, green.core.power);
  if (!trace.has_unit) {
    green.notes.push_back(fmt::format(
        "The trace names no unit. It is read in {}, since no other gives a possible machine.",
        unit.symbol));
  }
  green.core.power = green.core.power * unit.scale;
  green.power = green.coverage.whole_machine(green.core.power);
  check_thousands(green, trace);
  green.trace = thinned_around(total_power(trace, unit.scale), core);
  if (submission.job) {
    const TimeSpan job = on_clock_of(trace, *submission.job, "job");
    if (job.start > core.start || job.end < core.end)
      throw InputError("--job-start and --job-end must have the core phase between them.");
    const Watts measured = average_power(trace, job, "job", submission.averaging).power;
    green.job_power = green.coverage.whole_machine(measured * unit.scale);
  }
  add_warnings(green, trace);
  green.levels = judge(green);
  return green;
}

}  // namespace perwatt
