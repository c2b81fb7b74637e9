#include "commands/shared/sweep_charts.hpp"

#include <algorithm>

namespace perwatt::report {
namespace {

struct Response {
  Axis Sweep::*axis;
  Number Sample::*value;
  std::vector<double> Sample::*interval;
};

constexpr Response energy_response{&Sweep::energy, &Sample::energy, &Sample::energy_interval};
constexpr Response time_response{&Sweep::time, &Sample::time, &Sample::time_interval};

std::string knobs_besides(const Sample& sample, const std::vector<std::string>& free) {
  std::vector<std::string> parts;
  for (const auto& [knob, value] : sample.setting.members()) {
    if (std::ranges::count(free, knob) == 0) parts.push_back(knob + "=" + knob_value(knob, value));
  }
  return listed(parts);
}

/// The setting of the choice, or else of the baseline, without the knobs that are `free`.
std::string held_knobs(const Sweep& sweep, const std::vector<std::string>& free) {
  return knobs_besides(sweep.choice.value_or(sweep.baseline), free);
}

/// Whether the sample has those values.
bool is_on_slice(const Sweep& sweep, const Sample& sample, const std::vector<std::string>& free) {
  return knobs_besides(sample, free) == held_knobs(sweep, free);
}

std::string label_of(const Sample& sample) {
  return sample.is_by_region ? "settings by region" : setting_text(sample.setting);
}

/// The axis has categories, unless the values are numbers that are many or have a unit.
Axis knob_axis(const Sweep& sweep, const std::string& knob) {
  const auto values = values_of(sweep, knob);
  Axis axis =
      sweep.knob_axes.contains(knob) ? sweep.knob_axes.at(knob) : Axis{knob, knob_unit(knob)};
  if (std::ranges::all_of(values, &Field::is_number) && (values.size() > 6 || !axis.unit.empty()))
    return axis;
  axis.unit.clear();
  for (const Field& value : values) axis.place_of(knob_value(knob, value));
  return axis;
}

void add_sample(const Sample& sample, const Response& response, const std::string& knob, Axis& axis,
                Series& series) {
  const Field value = sample.setting.optional(knob);
  if (value.is_null() || sample.is_by_region || !(sample.*response.value)) return;
  Point& point = series.points.emplace_back(
      Point{axis.categories.empty() ? value.number() : axis.place_of(knob_value(knob, value)),
            sample.*response.value, label_of(sample)});
  if (const auto& ends = sample.*response.interval; ends.size() == 2 && series.look == Look::band) {
    point.low = ends[0];
    point.high = ends[1];
  }
}

Chart response_chart(const Sweep& sweep, const std::string& knob, const Response& response) {
  const Axis& quantity = sweep.*response.axis;
  const Axis across = knob_axis(sweep, knob);
  Chart chart{quantity.name + " against " + across.name, across, quantity};
  Series model{"Model", Look::band}, runs{sweep.run_name};
  Series elsewhere{"Elsewhere", Look::rings, -1};
  Series baseline{"Baseline", Look::baseline}, choice{"Choice", Look::choice};
  // A line between names would suggest values that lie between them.
  const bool is_ordered = std::ranges::all_of(values_of(sweep, knob), &Field::is_number);
  for (const Sample& sample : sweep.predictions) {
    if (is_ordered && is_on_slice(sweep, sample, {knob}))
      add_sample(sample, response, knob, chart.x, model);
  }
  std::ranges::stable_sort(model.points, {}, &Point::x);
  for (const Sample& run : sweep.runs)
    add_sample(run, response, knob, chart.x, is_on_slice(sweep, run, {knob}) ? runs : elsewhere);
  add_sample(sweep.baseline, response, knob, chart.x, baseline);
  if (sweep.choice) add_sample(*sweep.choice, response, knob, chart.x, choice);
  chart.series = {runs, elsewhere, model, baseline, choice};
  if (response.value == &Sample::time && sweep.time_limit) {
    std::vector<double> places;
    for (const Series& series : chart.series)
      std::ranges::transform(series.points, std::back_inserter(places), &Point::x);
    if (places.empty()) return chart;
    const auto [first, last] = std::ranges::minmax(places);
    chart.series.push_back(
        {"Limit", Look::guide, 0, {{first, sweep.time_limit}, {last, sweep.time_limit}}});
  }
  chart.caption =
      listed({model.points.empty() ? "" : "The band is the model's 95% interval.",
              around("With ", held_knobs(sweep, {knob}), "; grey rings have other values.")},
             " ");
  return chart;
}

std::vector<Point> trade_offs(const std::vector<Sample>& samples) {
  std::vector<Point> points;
  for (const Sample& sample : samples) {
    if (sample.time && sample.energy)
      points.push_back({*sample.time, sample.energy, label_of(sample)});
  }
  return points;
}

/// The points that no other beats in both time and energy.
std::vector<Point> front_of(std::vector<Point> points) {
  std::ranges::sort(points, {}, [](const Point& point) { return std::pair{point.x, point.y}; });
  std::vector<Point> front;
  for (const Point& point : points) {
    if (front.empty() || point.y < front.back().y) front.push_back(point);
  }
  return front;
}

Chart front_chart(const Sweep& sweep) {
  const auto runs = trade_offs(sweep.runs);
  if (runs.size() < 2) return {};
  const auto model = front_of(trade_offs(sweep.predictions));
  Chart chart{"The time–energy front", sweep.time, sweep.energy};
  chart.series = {{sweep.run_name, Look::dots, 0, runs},
                  {model.empty() ? "Front" : "Model's front", Look::line, 0,
                   model.empty() ? front_of(runs) : model},
                  {"Baseline", Look::baseline, 0, trade_offs({sweep.baseline})}};
  if (sweep.choice)
    chart.series.push_back({"Choice", Look::choice, 0, trade_offs({*sweep.choice})});
  if (const auto limit = sweep.time_limit) {
    const auto [least, most] = std::ranges::minmax(runs, {}, &Point::y);
    const Number lowest = model.empty() ? least.y : std::min(least.y, model.back().y);
    chart.series.push_back({"Limit", Look::guide, 0, {{*limit, lowest}, {*limit, most.y}}});
  }
  chart.caption = "Lower and further left is better. On the front, saving energy costs time.";
  return chart;
}

Axis map_axis(const Sweep& sweep, const std::string& knob) {
  Axis axis{knob, knob_unit(knob)};
  for (const Field& value : values_of(sweep, knob)) axis.place_of(value.as_written());
  return axis;
}

Chart sweep_map(const Sweep& sweep, const std::string& across, const std::string& up) {
  const auto quantity = sweep.maps_energy ? &Sample::energy : &Sample::time;
  const std::string name = sweep.maps_energy ? "Energy" : "Time";
  Chart chart{.title = name + " over " + across + " and " + up,
              .x = map_axis(sweep, across),
              .y = map_axis(sweep, up),
              .value = {name + " against the baseline", "%"}};
  const auto layer = [&](std::string title, Look look, const std::vector<Sample>& samples) {
    Series series{std::move(title), look, -2};
    for (const Sample& sample : samples) {
      const Field x = sample.setting.optional(across), y = sample.setting.optional(up);
      const Number value =
          sweep.energy.unit == "%"
              ? sample.*quantity
              : percent_points(quotient(sample.*quantity, sweep.baseline.*quantity));
      if (x.is_null() || y.is_null() || !value || sample.is_by_region ||
          !is_on_slice(sweep, sample, {across, up}))
        continue;
      series.points.push_back({.x = chart.x.place_of(x.as_written()),
                               .y = chart.y.place_of(y.as_written()),
                               .label = setting_text(sample.setting),
                               .value = value});
    }
    chart.series.push_back(std::move(series));
  };
  const bool has_model = !sweep.predictions.empty();
  auto cells = has_model ? sweep.predictions : sweep.runs;
  layer(has_model ? "Model" : sweep.run_name, Look::cells, cells);
  std::erase_if(cells,
                [&](const Sample& s) { return !sweep.time_limit || s.time <= sweep.time_limit; });
  layer("Too slow", Look::hatch, cells);
  if (has_model) layer(sweep.run_name, Look::dots, sweep.runs);
  layer("Baseline", Look::baseline, {sweep.baseline});
  if (sweep.choice) layer("Choice", Look::choice, {*sweep.choice});
  chart.caption = listed({has_model ? "The colours are the model's." : "",
                          around("With ", held_knobs(sweep, {across, up}), ".")},
                         " ");
  return chart;
}

/// Drawing a limit that is far from the samples would squeeze the samples into a corner.
bool is_limit_far_off(const Sweep& sweep) {
  std::vector<double> times;
  for (const auto* samples : {&sweep.predictions, &sweep.runs}) {
    for (const Sample& sample : *samples) {
      if (sample.time) times.push_back(*sample.time);
    }
  }
  if (times.empty()) return false;
  const auto [least, most] = std::ranges::minmax(times);
  return sweep.time_limit > most + 3 * (most - least);
}

}  // namespace

std::vector<std::string> knobs_of(const Sweep& sweep) {
  std::vector<std::string> knobs;
  for (const Sample& run : sweep.runs) {
    for (const auto& member : run.setting.members()) add_once(knobs, member.first);
  }
  std::erase_if(knobs, [&](const std::string& knob) { return values_of(sweep, knob).size() < 2; });
  return knobs;
}

std::vector<Field> values_of(const Sweep& sweep, const std::string& knob) {
  std::vector<Field> values;
  std::vector<std::string> known;
  for (const auto* samples : {&sweep.predictions, &sweep.runs}) {
    for (const Sample& sample : *samples) {
      const Field value = sample.setting.optional(knob);
      if (!value.is_null()) add_once(known, value.as_written());
      if (known.size() > values.size()) values.push_back(value);
    }
  }
  if (std::ranges::all_of(values, &Field::is_number)) std::ranges::sort(values, {}, &Field::number);
  return values;
}

std::vector<Chart> sweep_charts(Sweep sweep) {
  if (is_limit_far_off(sweep)) sweep.time_limit.reset();
  const auto knobs = knobs_of(sweep);
  std::vector<Chart> charts;
  for (const std::string& knob : knobs) {
    charts.push_back(response_chart(sweep, knob, energy_response));
    charts.push_back(response_chart(sweep, knob, time_response));
  }
  charts.push_back(front_chart(sweep));
  if (knobs.size() > 1) charts.push_back(sweep_map(sweep, knobs[0], knobs[1]));
  return charts;
}

}  // namespace perwatt::report
