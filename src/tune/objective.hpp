#pragma once

#include <string_view>

#include "tune/tuning.hpp"

namespace perwatt {

/// What a tuning minimises: energy and time per unit of work, each to some power.
struct Objective {
  std::string_view name;
  std::string_view noun;
  int energy_power = 0;
  int time_power = 0;

  [[nodiscard]] bool needs_energy() const { return energy_power > 0; }
  [[nodiscard]] double cost(double time, double energy) const;
  /// The trial must not have failed.
  [[nodiscard]] double cost(const Trial& trial) const;
};

/// Throws InputError, with the choices, for an unknown name.
[[nodiscard]] Objective objective_named(std::string_view name);

}  // namespace perwatt
