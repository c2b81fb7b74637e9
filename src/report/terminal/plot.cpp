
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "report/terminal/text.hpp"

namespace perwatt::report {
namespace {

constexpr int plot_columns = 56;

/// Rows of cells from the top, with a label at each end of each axis.
struct Canvas {
  std::vector<Row> cells;
  std::string top, bottom, left, right;

  [[nodiscard]] std::string text() const {
    std::vector<Row> rows;
    for (const Row& row : cells) rows.push_back({"", "│" + join(row, "")});
    rows.front()[0] = top;
    rows.back()[0] = bottom;
    const int room = std::max(plot_columns - static_cast<int>(left.size()), 0);
    rows.push_back({"", fmt::format(" {}{:>{}}", left, right, room)});
    return aligned(rows, "rl");
  }
};

int cell_at(double value, double least, double most, int cells) {
  const double share = most > least ? (value - least) / (most - least) : 0.5;
  return static_cast<int>(std::lround(share * (cells - 1)));
}

/// Draws blocks, each column as high as the highest power of any series in its time.
std::string power_plot(const Chart& chart) {
  constexpr std::size_t fewest_readings = 20;
  constexpr int rows = 4;
  constexpr const char* eighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  if (chart.series[0].points.size() <= fewest_readings) return "";
  const double end = chart.series[0].points.back().x;
  const auto column = [&](double time) {
    return std::clamp(static_cast<int>(time / end * plot_columns), 0, plot_columns - 1);
  };
  std::vector<Number> highest(plot_columns);
  for (const Series& series : chart.series) {
    double from = 0;
    for (const Point& point : series.points) {
      for (int c = column(std::exchange(from, point.x)); c <= column(point.x); ++c)
        highest[c] = std::max({highest[c], point.y, point.high});
    }
  }
  const double top = std::ranges::max(highest).value_or(0);
  if (top <= 0) return "";
  Canvas canvas{.cells = std::vector(rows, Row(plot_columns, " ")),
                .top = watts(top),
                .bottom = "0 W",
                .left = "0 s",
                .right = seconds(end)};
  for (int c = 0; c < plot_columns; ++c) {
    const long height = highest[c] ? std::max(std::lround(*highest[c] / top * rows * 8), 1L) : 0;
    for (long r = 0; r < rows; ++r)
      canvas.cells[rows - 1 - r][c] = eighths[std::clamp(height - 8 * r, 0L, 8L)];
  }
  return canvas.text();
}

/// Draws the model, the runs and the choice of a sweep, each over the one before.
std::string sweep_plot(const Chart& chart) {
  constexpr int rows = 7;
  constexpr std::pair<Look, const char*> symbols[] = {
      {Look::band, "·"}, {Look::dots, "o"}, {Look::choice, "●"}};
  std::vector<Point> marks;
  std::vector<std::string> legend;
  std::set<double> places;
  for (const auto& [look, symbol] : symbols) {
    const auto series = std::ranges::find(chart.series, look, &Series::look);
    for (const Point& point : series->points) {
      marks.push_back({point.x, point.y, symbol});
      places.insert(point.x);
      add_once(legend, fmt::format("{} {}", symbol, lower_case(series->name)));
    }
  }
  if (places.size() < 3) return "";
  const double left = *places.begin(), right = *places.rbegin();
  const auto [low, high] = std::ranges::minmax(marks, {}, &Point::y);
  const auto amount = chart.y.unit == "J" ? joules : seconds;
  const auto place = [&](double x) {
    return chart.x.categories.empty() ? fmt::format("{}", x) + around(" ", chart.x.unit)
                                      : chart.x.categories[static_cast<std::size_t>(x)];
  };
  Canvas canvas{.cells = std::vector(rows, Row(plot_columns, " ")),
                .top = amount(high.y),
                .bottom = amount(low.y),
                .left = place(left),
                .right = place(right)};
  for (const Point& mark : marks)
    canvas.cells[rows - 1 - cell_at(*mark.y, *low.y, *high.y, rows)]
                [cell_at(mark.x, left, right, plot_columns)] = mark.label;
  return fmt::format("{} ({})\n{}", printable(chart.title), listed(legend), canvas.text());
}

}  // namespace

std::string plot_text(const Chart& chart) {
  return chart.x.scale == Scale::timeline ? power_plot(chart) : sweep_plot(chart);
}

}  // namespace perwatt::report
