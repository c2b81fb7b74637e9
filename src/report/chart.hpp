#pragma once

#include <string>
#include <vector>

#include "report/field.hpp"
#include "results/measurement.hpp"

namespace perwatt::report {

struct Point {
  /// On an axis of categories, the place of one.
  double x = 0;
  /// An absent value breaks a line.
  Number y;
  std::string label;
  /// The 95% interval of `y`, or the range of the values whose mean it is.
  Number low;
  Number high;
  /// What colours a cell.
  Number value;
};

/// page/looks.js says how each is drawn.
enum class Look {
  line,
  steps,
  curve,
  dots,
  named,
  rings,
  band,
  guide,
  baseline,
  choice,
  bars,
  cells,
  hatch
};

struct Series {
  std::string name;
  Look look = Look::dots;
  /// A place in the palette; or -1 for grey, and -2 for white on a map.
  int colour = 0;
  std::vector<Point> points;
};

/// A timeline ends where its values do, and lines up with those of other charts.
enum class Scale { linear, from_zero, logarithmic, timeline };

struct Axis {
  std::string name;
  /// The page gives s, J and W a prefix that suits the values.
  std::string unit;
  Scale scale = Scale::linear;
  std::vector<std::string> categories;

  /// Adds the category if it is new.
  double place_of(const std::string& category);
};

/// Stretches of the x axis.
struct Shade {
  std::string name;
  /// How many others lie around it.
  int depth = 0;
  std::vector<RegionSpan> spans;
};

/// A chart of bars lies on its side, with the categories of `x` down its left.
struct Chart {
  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series;
  std::vector<Shade> shades;
  /// What the colour of cells stands for.
  Axis value;
  std::string caption;
  bool is_wide = false;
  /// A terminal draws it too. That works for a timeline, and for dots along one axis.
  bool is_printed = false;

  /// Adds the series, in the next colour, if it is new.
  Series& series_named(const std::string& name, Look look);
  /// An absent value adds nothing. A second bar of a group in one category gets a numbered one.
  void add_bar(const std::string& category, const std::string& group, Number amount,
               const std::string& label = "");
  /// Turns too many bars into dots, and drops the series beyond what a reader can tell apart.
  void fit_to_page();
  /// How many points have a value.
  [[nodiscard]] std::size_t size() const;
};

[[nodiscard]] Chart bar_chart(std::string title, std::string categories, std::string quantity,
                              std::string unit);

/// What page/charts.js draws, of a chart that has been fitted.
[[nodiscard]] std::string chart_json(const Chart& chart);

}  // namespace perwatt::report
