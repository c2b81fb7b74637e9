#include <algorithm>
#include <cmath>

#include "report/measurement_parts.hpp"
#include "report/words.hpp"
#include "results/thinning.hpp"

namespace perwatt::report {
namespace {

/// Two for each pixel of a wide chart.
constexpr std::size_t most_line_points = 2000;
constexpr std::size_t most_stretches = 120;

struct GaugeKind {
  const char* ending;
  const char* quantity;
  const char* unit;
};

constexpr GaugeKind gauge_kinds[] = {{"_mhz", "Clock", "MHz"},
                                     {"_temperature_c", "Temperature", "°C"}};

/// A line that travels the chart's height this often would fill a band of it solid.
bool is_too_dense(const std::vector<Point>& points) {
  constexpr double most_heights = 25;
  double path = 0;
  for (std::size_t i = 1; i < points.size(); ++i) {
    if (points[i].y && points[i - 1].y) path += std::abs(*points[i].y - *points[i - 1].y);
  }
  return points.size() > 2 * most_stretches &&
         path > most_heights * std::ranges::max(points, {}, &Point::y).y.value_or(0);
}

/// The mean of each stretch, in a band from its lowest to its highest value.
Series banded_line(Series line, const std::vector<double>& times,
                   const std::vector<Number>& values) {
  const std::size_t length = (times.size() + most_stretches - 1) / most_stretches;
  line.look = Look::band;
  line.points.clear();
  for (std::size_t first = 0; first < times.size(); first += length) {
    const std::size_t end = std::min(first + length, times.size());
    const double start = first == 0 ? 0 : times[first - 1];
    Point& point = line.points.emplace_back(Point{(start + times[end - 1]) / 2});
    double sum = 0, covered = 0;
    for (std::size_t i = first; i < end; ++i) {
      if (!values[i]) continue;
      const double interval = times[i] - (i == 0 ? 0 : times[i - 1]);
      sum += *values[i] * interval;
      covered += interval;
      point.low = std::min(point.low.value_or(*values[i]), *values[i]);
      point.high = std::max(point.high, values[i]);
    }
    point.y = quotient(sum, covered);
  }
  line.points.front().x = 0;
  line.points.back().x = times.back();
  return line;
}

/// Each value is the mean up to its time, so a trace that is drawn whole is drawn in steps.
Series trace_line(std::string name, Chart& chart, const std::vector<double>& times,
                  const Field& values) {
  const int colour = static_cast<int>(chart.series.size());
  const auto numbers = values.maybes(times.size());
  Series line = thinned_line(std::move(name), colour, times, numbers);
  if (is_too_dense(line.points)) {
    constexpr const char* note =
        " A line in a band is a mean, between the lowest and highest readings.";
    if (chart.caption.find(note) == std::string::npos) chart.caption += note;
    return banded_line(std::move(line), times, numbers);
  }
  if (line.points.size() == times.size()) line.look = Look::steps;
  line.points.insert(line.points.begin(), {0, line.points[0].y});
  return line;
}

int depth_of(std::string name, const std::vector<Field>& regions) {
  const auto name_of = [](const Field& region) { return region["name"].text(); };
  for (int depth = 0; depth < std::ssize(regions); ++depth) {
    const auto region = std::ranges::find(regions, name, name_of);
    if (region == regions.end() || (name = (*region)["parent"].text()).empty()) return depth;
  }
  return 0;
}

std::vector<Shade> region_shades(const Field& measurement) {
  const auto regions = measurement.optional("regions").items();
  std::vector<Shade> shades;
  for (const auto& [name, spans] : measurement["trace"].optional("regions").members()) {
    Shade& shade = shades.emplace_back(Shade{name, depth_of(name, regions)});
    for (const Field& span : spans.items()) {
      const auto numbers = span.numbers();
      if (numbers.size() != 3) span.refuse("is not a start, an end and a share");
      shade.spans.push_back({{numbers[0]}, {numbers[1]}, numbers[2]});
    }
  }
  std::ranges::stable_sort(shades, {}, &Shade::depth);
  return shades;
}

void add_power_lines(const Field& measurement, const std::vector<double>& times, Chart& chart) {
  const Field trace = measurement["trace"];
  chart.series.push_back(trace_line("Total", chart, times, trace["power_w"]));
  if (const Field peaks = trace.optional("peaks"); !peaks.is_null()) {
    const auto when = peaks["time_s"].numbers();
    chart.series.push_back(thinned_line("Peaks", 1, when, peaks["power_w"].maybes(when.size())));
    chart.caption += " The total is a mean over many readings; peaks are the highest among them.";
  }
  auto sensors = measurement["sensors"].items();
  std::erase_if(sensors, [](const Field& sensor) { return !sensor["counted"].flag(); });
  for (const Field& sensor : sensors) {
    const std::string name = sensor["name"].text();
    const Field powers = trace["sensor_power_w"].optional(name);
    if (sensors.size() > 1 && !powers.is_null())
      chart.series.push_back(trace_line(name, chart, times, powers));
  }
}

}  // namespace

Series thinned_line(std::string name, int colour, const std::vector<double>& x,
                    const std::vector<Number>& y) {
  Series line{std::move(name), Look::line, colour};
  for (const std::size_t i : extremes_of(y, most_line_points)) line.points.push_back({x[i], y[i]});
  return line;
}

Number highest_power(const Field& measurement) {
  Number highest;
  for (const Field& trace : {measurement["trace"], measurement["trace"].optional("peaks")}) {
    const std::size_t length = trace.optional("time_s").numbers().size();
    for (const Number& power : trace.optional("power_w").maybes(length))
      highest = std::max(highest, power);
  }
  return highest;
}

void add_trace_charts(const Field& measurement, const std::string& subject, Section& section,
                      bool is_printed) {
  const auto times = measurement.optional("trace").optional("time_s").numbers();
  if (times.size() < 3) return;
  const auto shades = region_shades(measurement);
  const auto over_time = [&](const std::string& quantity, const char* unit) {
    return Chart{.title = quantity + " over time" + around(": ", subject),
                 .x = {"Time", "s", Scale::timeline},
                 .y = {quantity, unit, Scale::from_zero},
                 .shades = shades,
                 .is_wide = true};
  };
  Chart power = over_time("Power", "W");
  add_power_lines(measurement, times, power);
  power.is_printed = is_printed;
  section.charts.push_back(std::move(power));
  for (const auto& [ending, quantity, unit] : gauge_kinds) {
    Chart chart = over_time(quantity, unit);
    for (const auto& [name, values] : measurement["trace"]["gauges"].members()) {
      if (!name.ends_with(ending)) continue;
      chart.series.push_back(trace_line(label_and_unit(name).first, chart, times, values));
    }
    section.charts.push_back(std::move(chart));
  }
}

}  // namespace perwatt::report
