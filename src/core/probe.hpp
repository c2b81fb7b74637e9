#pragma once

#include <string>
#include <variant>

namespace perwatt {

/// Why a sensor, knob or back end cannot be used here. Both parts are whole sentences.
struct Unavailable {
  std::string reason;
  /// What to do about it, or that nothing can be done.
  std::string remedy;

  [[nodiscard]] std::string text() const { return reason + " " + remedy; }
};

template <class T>
using Probe = std::variant<T, Unavailable>;

}  // namespace perwatt
