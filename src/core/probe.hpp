#pragma once

#include <string>
#include <variant>
#include <vector>

namespace perwatt {

/// Files that a group of users needs access to, for an administrator to grant at each boot.
struct Grant {
  /// A shell pattern that matches the files.
  std::string pattern;
  std::string mode;

  bool operator==(const Grant&) const = default;
};

/// Why a sensor, knob or back end cannot be used here. Both parts are whole sentences.
struct Unavailable {
  std::string reason;
  /// What to do about it, or that nothing can be done.
  std::string remedy;
  std::vector<Grant> grants;

  [[nodiscard]] std::string text() const { return reason + " " + remedy; }
};

template <class T>
using Probe = std::variant<T, Unavailable>;

}  // namespace perwatt
