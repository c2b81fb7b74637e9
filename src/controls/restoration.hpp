#pragma once

#include <string>
#include <vector>

namespace perwatt {

/// The result of `restore`. Each entry is a sentence.
struct Restoration {
  std::vector<std::string> restored;
  /// The settings that are still changed. Their journals are kept.
  std::vector<std::string> failed;
  /// The settings that a running perwatt holds, and will put back itself.
  std::vector<std::string> in_use;
  /// How many of the failures come from a user's journal, which root cannot trust.
  std::size_t unconfirmed_failures = 0;

  void fields(auto& field) {
    field("restored", restored);
    field("failed", failed);
    field("in_use", in_use);
  }
};

}  // namespace perwatt
