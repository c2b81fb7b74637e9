#pragma once

#include <optional>
#include <vector>

#include "workloads/linpack/grid.hpp"
#include "workloads/linpack/system.hpp"

namespace perwatt::linpack {

/// One of the threads that share a panel.
struct Seat {
  int rank = 0;
  int crew = 1;
};

/// What a back end does for the algorithm. It owns the matrix, in whatever layout and memory
/// suit it; the algorithm names only tiles. Calls on different tiles come from several workers at
/// once, and `worker` says which.
class Kernels {
 public:
  virtual ~Kernels() = default;

  virtual void load(const System& system) = 0;

  /// P [A_kk; A_ik] = [L_kk; L_ik] U_kk, by all the seats of a crew together. Returns the first
  /// column of A without a usable pivot, if there is one.
  [[nodiscard]] virtual std::optional<Index> factor_panel(Index k, Seat seat, int worker) = 0;

  /// Exchanges the rows of block column j as panel k did; then U_kj = L_kk⁻¹ A_kj.
  virtual void swap_and_solve(Index k, Index j, int worker) = 0;

  /// A_ij −= L_ik U_kj for each tile i in `tiles`.
  virtual void subtract_product(Index k, Index j, Range tiles) = 0;

  /// Solves U X = B once every step is done, and returns X column after column.
  [[nodiscard]] virtual std::vector<double> back_substitute() = 0;
};

}  // namespace perwatt::linpack
