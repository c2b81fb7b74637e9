#pragma once

#include "report/section.hpp"

namespace perwatt::report {

/// The whole file, which leads with the conclusion of the first section.
[[nodiscard]] std::string page_html(const std::vector<Section>& sections, const Sources& sources);

/// False for a build without Chart.js, whose reports have only text and tables.
[[nodiscard]] bool draws_charts();

}  // namespace perwatt::report
