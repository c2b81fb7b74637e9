#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "perwatt/nbody.hpp"

namespace perwatt::nbody {

// These are the spellings in options, snapshots and results, in the order of the enumerators.
inline std::vector<std::string> names(Precision /*any*/) { return {"single", "double"}; }
inline std::vector<std::string> names(Kernel /*any*/) {
  return {"fastest", "one-sided", "third-law"};
}
inline std::vector<std::string> names(Integrator /*any*/) { return {"leapfrog", "hermite"}; }

template <class Enum>
std::string name_of(Enum value) {
  return names(value)[static_cast<int>(value)];
}

template <class Enum>
std::optional<Enum> named(const std::optional<std::string>& name) {
  const auto all = names(Enum{});
  const auto found = std::ranges::find(all, name.value_or(""));
  return found == all.end() ? std::nullopt : std::optional{static_cast<Enum>(found - all.begin())};
}

}  // namespace perwatt::nbody
