#include "workloads/linpack/prediction.hpp"

#include <cmath>

namespace perwatt::linpack {
namespace {

template <class Work>
Seconds time_of(Work work) {
  const Seconds start = now();
  work();
  return now() - start;
}

template <class Work>
Seconds time_shared(Kernels& kernels, Index items, Work work) {
  return time_of([&] { kernels.pool().parallel_for(items, work); });
}

Seconds time_panel(Kernels& kernels, Grid grid, Index k) {
  cpu::Team team = kernels.pool().reserve();
  const auto factor = [&](ThreadRank thread) { kernels.factor_panel(k, thread, thread.rank); };
  const Seconds time =
      time_of([&] { share_panel(team, grid, k, kernels.placement().max_panel_threads, factor); });
  kernels.buffers().record_pivots(k);
  return time;
}

KernelRates rates_on(Grid like, const Resources& resources) {
  const auto tiles = static_cast<Index>(std::max(16.0, 4 * std::sqrt(resources.threads)));
  const auto fitting = static_cast<Index>(std::sqrt(resources.memory.available / 32));
  const Index n = std::max(std::min({tiles * like.block, like.n, fitting}), 3 * like.block);
  Solver solver{{.n = n, .block = like.block, .is_mixed = like.is_mixed}, resources};
  solver.kernels().load(solver.benchmark_system());
  return time_kernels(solver);
}

}  // namespace

KernelRates time_kernels(Solver& solver) {
  Kernels& kernels = solver.kernels();
  const Grid grid = solver.grid();
  const auto block = static_cast<double>(grid.block);
  KernelRates rates;
  Seconds tall;
  // The first step warms the caches, the clocks and the GPU's libraries.
  for (Index k = 0; k < 2; ++k) {
    const Range rest{k + 1, grid.steps()};
    const auto side = static_cast<double>(grid.span(rest).size());
    const Index pieces =
        std::min(divide_up(Index{8} * kernels.pool().size(), rest.size()), rest.size());
    tall = time_panel(kernels, grid, k);
    rates.solve =
        side * block * block / time_shared(kernels, rest.size(), [&](Index item, int worker) {
                                 kernels.swap_and_solve(k, rest.begin + item, worker);
                               }).value;
    rates.product = 2 * side * side * block /
                    time_shared(kernels, rest.size() * pieces, [&](Index item, int worker) {
                      kernels.subtract_product(k, rest.begin + item / pieces,
                                               rest.part(item % pieces, pieces), worker);
                    }).value;
  }
  const Index last = grid.n / grid.block - 1;
  const Seconds squat = time_panel(kernels, grid, last);
  rates.panel_per_row =
      std::max(tall - squat, Seconds{}) * (1.0 / static_cast<double>(grid.rows({1, last}).size()));
  rates.panel_fixed = std::max(squat - rates.panel_per_row * block, Seconds{});
  std::vector<double> x(grid.block), y(grid.n);
  rates.substitution =
      static_cast<double>(last * grid.word()) * block * block /
      time_of([&] { kernels.subtract_known(last, Triangle::upper, x.data(), y); }).value;
  return rates;
}

KernelRates measure_rates(Grid grid, const Resources& resources) {
  Resources varied = resources;
  varied.resident_limit = std::numeric_limits<Index>::max();
  KernelRates rates = rates_on(grid, varied);
  if (footprint_of(grid, resources).streams()) {
    varied.resident_limit = 0;
    rates.streamed_product = rates_on(grid, varied).product;
  }
  if (resources.gpu != nullptr && grid.down.ranks > 1) {
    varied.gpu = nullptr;
    const KernelRates on_host = rates_on(grid, varied);
    rates.panel_fixed = on_host.panel_fixed;
    rates.panel_per_row = on_host.panel_per_row;
  }
  return rates;
}

}  // namespace perwatt::linpack
