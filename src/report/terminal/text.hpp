#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/section.hpp"

namespace perwatt::report {

/// A section as a terminal shows it. The warnings are left out, because they go to stderr.
[[nodiscard]] std::string to_text(const Section& section, bool with_details = false);

/// Lines of aligned columns. `alignment` has an 'l' or 'r' for each, and rows may be shorter.
/// Control characters in the cells are replaced.
[[nodiscard]] std::string aligned(const std::vector<Row>& rows, std::string_view alignment);

/// A chart in a few lines of text. It is empty if the chart has too few values to show a shape.
[[nodiscard]] std::string plot_text(const Chart& chart);

}  // namespace perwatt::report
