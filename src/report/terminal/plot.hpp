#pragma once

#include <string>

#include "report/chart.hpp"

namespace perwatt::report {

/// A chart in a few lines of text. It is empty if the chart has too few values to show a shape.
[[nodiscard]] std::string plot_text(const Chart& chart);

}  // namespace perwatt::report
