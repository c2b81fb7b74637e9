#pragma once

#include <memory>
#include <span>
#include <vector>

#include "backends/cpu/team.hpp"
#include "core/memory.hpp"
#include "perwatt/linpack.hpp"
#include "workloads/linpack/kernels.hpp"

namespace perwatt::linpack {

/// Threads and memory for systems of one size. The stages are separate calls, each a region, so
/// that a harness can meter the solve alone.
class Solver {
 public:
  /// Throws InputError before it allocates anything, if the matrix would not fit.
  Solver(Index n, const Options& options, const MemoryBudget& memory);

  void load(const System& system);
  /// Consumes what was loaded, and returns X column after column. Throws SingularSystem.
  [[nodiscard]] std::vector<double> solve();
  [[nodiscard]] double residual(const System& system, std::span<const double> x);

  [[nodiscard]] cpu::Team& team() { return team_; }
  [[nodiscard]] Grid grid() const { return grid_; }

 private:
  cpu::Team team_;
  Grid grid_;
  std::unique_ptr<Kernels> kernels_;
  std::function<void(double)> progress_;
};

}  // namespace perwatt::linpack
