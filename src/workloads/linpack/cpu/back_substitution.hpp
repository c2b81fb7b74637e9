#pragma once

#include <vector>

#include "backends/cpu/team.hpp"
#include "workloads/linpack/cpu/block_matrix.hpp"

namespace perwatt::linpack {

/// Solves U X = B in a factored matrix, and returns X column after column. Tiles above the
/// diagonal are in strips of `strip` columns, or row by row if that is 0.
[[nodiscard]] std::vector<double> back_substitute(const BlockMatrix& matrix, Index strip,
                                                  cpu::Team& team);

}  // namespace perwatt::linpack
