#pragma once

#include <functional>

#include "backends/cpu/team.hpp"
#include "workloads/linpack/kernels.hpp"

namespace perwatt::linpack {

/// Turns [A | B] into [U | L⁻¹ P B] by LU with partial pivoting. Throws SingularSystem.
void factorize(Grid grid, Kernels& kernels, cpu::Team& team,
               const std::function<void(double)>& progress);

}  // namespace perwatt::linpack
