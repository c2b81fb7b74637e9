#include "workloads/linpack/solver.hpp"

#include <cmath>

#include "perwatt/regions.hpp"
#include "workloads/linpack/generator.hpp"
#include "workloads/linpack/residual.hpp"
#include "workloads/linpack/substitution.hpp"

namespace perwatt::linpack {

Solver::Solver(const Config& config, const Resources& resources, Communicator* ranks, int threads)
    : grid_(lay_out(config, resources)),
      ranks_(Group{ranks}, config.p, config.q, config.is_column_major),
      pool_(threads > 0 ? threads : resources.threads),
      gpu_(resources.gpu) {
  grid_.down = ranks_.down();
  grid_.across = ranks_.across();
  footprint_ = footprint_of(grid_, resources);
  kernels_ = resources.gpu != nullptr ? make_gpu_kernels(grid_, ranks_, *gpu_, footprint_, pool_)
                                      : make_cpu_kernels(grid_, ranks_, pool_, config.blas_library);
}

HplSystem Solver::benchmark_system() {
  const Index n = grid_.n;
  if (!grid_.is_mixed) return HplSystem{n};
  std::vector<double> diagonal = row_norms(HplSystem{n}, pool_, ranks_.all());
  // For n ≤ 2 the diagonal keeps its own entry in the sum, or the matrix would be singular.
  for (Index i = 0; n > 2 && i < n; ++i) diagonal[i] -= std::abs(entry_of(state_at(n, i, i)));
  return HplSystem{n, std::move(diagonal)};
}

void Solver::load(const System& system) {
  const Region region{"linpack.load"};
  system_ = &system;
  if (grid_.is_mixed) {
    a_norm_ = std::ranges::max(row_norms(system, pool_, ranks_.all()));
  } else {
    kernels_->load(system);
  }
}

std::vector<double> Solver::solve(const std::function<void(double)>& progress) {
  const Region region{"linpack.solve"};
  if (grid_.is_mixed) kernels_->load(*system_);
  const Traffic before = ranks_.all().sent();
  factorize(grid_, ranks_, *kernels_, progress);
  const Traffic after = ranks_.all().sent();
  sent_ = {after.messages - before.messages, after.bytes - before.bytes};
  region.add_work(flop_count(grid_.n) / grid_.ranks());
  std::vector<double> x;
  for (Index side = 0; side < grid_.sides; ++side)
    std::ranges::copy(back_substitute(grid_, ranks_, *kernels_, side), std::back_inserter(x));
  if (grid_.is_mixed) refine(x);
  return x;
}

// Iterative refinement aims below the limit, since the check rounds differently. It gives up once
// the residual grows.
void Solver::refine(std::vector<double>& x) {
  const Range own = ranks_.all().share_of(grid_.n);
  double best = std::numeric_limits<double>::max();
  for (refinements_ = 0; refinements_ < most_refinements; ++refinements_) {
    std::vector<double> r(own.size());
    kernels_->find_residual(*system_, x, own, r.data());
    r = ranks_.all().all_gather(std::move(r));
    const double residual = scaled_residual(*system_, x, r, a_norm_);
    if (residual < residual_limit / 2 || residual / 100 > best) return;
    best = std::min(best, residual);
    const std::vector<double> correction = apply_inverse(grid_, ranks_, *kernels_, r);
    for (Index i = 0; i < grid_.n; ++i) x[i] += correction[i];
  }
}

double Solver::residual(const System& system, std::span<const double> x) {
  const Region region{"linpack.verify"};
  return scaled_residual(system, x.first(grid_.n), pool_, ranks_.all());
}

Traffic Solver::traffic() const {
  return {ranks_.all().sum(sent_.messages), ranks_.all().sum(sent_.bytes)};
}

}  // namespace perwatt::linpack
