#include "workloads/linpack/solver.hpp"

#include "perwatt/regions.hpp"
#include "workloads/linpack/cpu/blocking.hpp"
#include "workloads/linpack/cpu/cpu_kernels.hpp"
#include "workloads/linpack/factorization.hpp"
#include "workloads/linpack/hpl_system.hpp"
#include "workloads/linpack/residual.hpp"
#include "workloads/linpack/sizing.hpp"

namespace perwatt::linpack {

Solver::Solver(Index n, const Options& options, const MemoryBudget& memory)
    : team_(cpu::place_threads(cpu::thread_count(options.threads))), progress_(options.progress) {
  const auto grid_for = [&](Index size) {
    return Grid{size, choose_block_size(size, options.block_size, team_.size(), team_.caches())};
  };
  require_memory(
      n, [&](Index size) { return cpu_kernels_bytes(grid_for(size), team_.size()); }, memory);
  grid_ = grid_for(n);
  kernels_ = make_cpu_kernels(grid_, team_, options.blas_library);
}

void Solver::load(const System& system) {
  const Region region{"linpack.load"};
  kernels_->load(system);
}

std::vector<double> Solver::solve() {
  const Region region{"linpack.solve"};
  factorize(grid_, *kernels_, team_, progress_);
  region.add_work(flop_count(grid_.n));
  return kernels_->back_substitute();
}

double Solver::residual(const System& system, std::span<const double> x) {
  const Region region{"linpack.verify"};
  return scaled_residual(system, x.first(grid_.n), team_);
}

}  // namespace perwatt::linpack
