#include "core/file_guard.hpp"

#include <fmt/format.h>

#include <map>

#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {

bool is_same_file(const Path& a, const Path& b) {
  std::error_code absent;
  if (const auto kind = status(a, absent); exists(kind))
    return is_regular_file(kind) && equivalent(a, b, absent);
  const Path place = weakly_canonical(absolute(a, absent), absent);
  return !place.empty() && place == weakly_canonical(absolute(b, absent), absent);
}

void claim_file(const Path& file, const std::string& purpose) {
  static std::map<std::string, std::vector<Path>> claims;
  for (const auto& [other, files] : claims) {
    if (other == purpose) continue;
    for (const Path& claimed : files) {
      if (!is_same_file(file, claimed)) continue;
      throw InputError(printable(
          fmt::format("{} is named for two different files, {} and {}, so one would replace the "
                      "other. Give the output another name.",
                      claimed.string(), other, purpose)));
    }
  }
  claims[purpose].push_back(file);
}

}  // namespace perwatt
