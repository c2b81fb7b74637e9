#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace perwatt {

using Row = std::vector<std::string>;

/// Lines of aligned columns. `alignment` has an 'l' or 'r' for each; rows may be shorter.
[[nodiscard]] std::string table(const std::vector<Row>& rows, std::string_view alignment);

}  // namespace perwatt
