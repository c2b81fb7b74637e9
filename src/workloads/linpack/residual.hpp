#pragma once

#include <span>

#include "backends/cpu/team.hpp"
#include "workloads/linpack/system.hpp"

namespace perwatt::linpack {

/// A solution passes if its scaled residual is below this.
constexpr double residual_limit = 16;

/// HPL's ‖Ax − b‖∞ / (ε (‖A‖∞ ‖x‖∞ + ‖b‖∞) n), from fresh entries and with none of the solver's
/// kernels. Infinite if x, or anything computed from it, is not finite.
[[nodiscard]] double scaled_residual(const System& system, std::span<const double> x,
                                     cpu::Team& team);

}  // namespace perwatt::linpack
