#include "tune/objective.hpp"

#include <fmt/format.h>

#include <cmath>

#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

constexpr Objective objectives[] = {{"energy", "energy", 1, 0},
                                    {"edp", "energy × time", 1, 1},
                                    {"ed2p", "energy × time²", 1, 2},
                                    {"time", "time", 0, 1}};

}  // namespace

double Objective::cost(double time, double energy) const {
  return (needs_energy() ? energy : 1) * (time_power == 0 ? 1 : std::pow(time, time_power));
}

double Objective::cost(const Trial& trial) const {
  return cost(trial.time_per_work(), needs_energy() ? trial.energy_per_work() : 0);
}

Objective objective_named(std::string_view name) {
  for (const Objective& objective : objectives) {
    if (objective.name == name) return objective;
  }
  throw InputError(fmt::format("'{}' is not an objective. Use energy, edp, ed2p or time.", name));
}

}  // namespace perwatt
