#include "report/chart.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "results/json.hpp"

namespace perwatt::report {
namespace {

bool has_value(const Point& point) { return point.y.has_value(); }

Json axis_json(const Axis& axis) {
  constexpr const char* scales[] = {"linear", "fromZero", "logarithmic", "timeline"};
  return {{"name", axis.name},
          {"unit", axis.unit},
          {"scale", scales[static_cast<int>(axis.scale)]},
          {"categories", axis.categories}};
}

Json point_json(const Point& point) {
  Json object{{"x", point.x}, {"y", point.y}};
  if (!point.label.empty()) object["label"] = point.label;
  if (point.low && point.high) object.update({{"low", *point.low}, {"high", *point.high}});
  if (point.value) object["value"] = *point.value;
  return object;
}

Json series_json(const Series& series) {
  constexpr const char* looks[] = {"line",  "steps",    "curve",  "dots", "named", "rings", "band",
                                   "guide", "baseline", "choice", "bars", "cells", "hatch"};
  Json points = Json::array();
  for (const Point& point : series.points) points.push_back(point_json(point));
  return {{"name", series.name},
          {"look", looks[static_cast<int>(series.look)]},
          {"colour", series.colour},
          {"points", std::move(points)}};
}

}  // namespace

double Axis::place_of(const std::string& category) {
  add_once(categories, category);
  return static_cast<double>(std::ranges::find(categories, category) - categories.begin());
}

Series& Chart::series_named(const std::string& name, Look look) {
  const auto known = std::ranges::find(series, name, &Series::name);
  if (known != series.end()) return *known;
  return series.emplace_back(Series{name, look, static_cast<int>(series.size())});
}

void Chart::add_bar(const std::string& category, const std::string& group, Number amount,
                    const std::string& label) {
  if (!amount) return;
  auto& bars = series_named(group, Look::bars).points;
  double place = x.place_of(category);
  for (int copy = 2; std::ranges::count(bars, place, &Point::x) > 0; ++copy)
    place = x.place_of(fmt::format("{} ({})", category, copy));
  bars.push_back({place, amount, label});
}

void Chart::fit_to_page() {
  constexpr std::size_t most_series = 10, most_categories = 24;
  std::erase_if(series,
                [](const Series& one) { return std::ranges::none_of(one.points, has_value); });
  if (series.size() > most_series) {
    caption += fmt::format(" The first {} of {} series are drawn.", most_series, series.size());
    series.resize(most_series);
  }
  for (Series& one : series) {
    if (one.look != Look::bars || x.categories.size() <= most_categories) continue;
    one.look = Look::dots;
    y.scale = Scale::linear;
  }
}

std::size_t Chart::size() const {
  std::size_t count = 0;
  for (const Series& one : series) count += std::ranges::count_if(one.points, has_value);
  return count;
}

Chart bar_chart(std::string title, std::string categories, std::string quantity, std::string unit) {
  return {std::move(title),
          {std::move(categories)},
          {std::move(quantity), std::move(unit), Scale::from_zero}};
}

std::string chart_json(const Chart& chart) {
  Json series = Json::array();
  for (const Series& one : chart.series) series.push_back(series_json(one));
  Json shades = Json::array();
  for (const Shade& shade : chart.shades)
    shades.push_back({{"name", shade.name}, {"depth", shade.depth}, {"spans", shade.spans}});
  const Json all{{"title", chart.title},        {"x", axis_json(chart.x)},
                 {"y", axis_json(chart.y)},     {"value", axis_json(chart.value)},
                 {"series", std::move(series)}, {"shades", std::move(shades)}};
  return json_text(all);
}

}  // namespace perwatt::report
