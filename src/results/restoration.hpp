#pragma once

#include <string>
#include <vector>

#include "results/setting.hpp"

namespace perwatt {

/// The result of `set`.
struct KeptSetting {
  Setting setting;
  std::vector<std::string> warnings;
};

/// The result of `restore`. Each entry is a sentence.
struct Restoration {
  std::vector<std::string> restored;
  /// Still changed. Their journals are kept.
  std::vector<std::string> failed;
  /// Held by a perwatt that is running, and will put them back itself.
  std::vector<std::string> in_use;
  /// How many of the failures root has only an ordinary user's word for. It is not stored.
  std::size_t unconfirmed_failures = 0;
};

}  // namespace perwatt
