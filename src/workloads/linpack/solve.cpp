#include <fmt/format.h>

#include "perwatt/linpack.hpp"
#include "workloads/linpack/caller_system.hpp"
#include "workloads/linpack/residual.hpp"
#include "workloads/linpack/solver.hpp"
#include "workloads/linpack/system.hpp"

namespace perwatt::linpack {
namespace {

/// This lies below 1 / ε, because the estimate can be low by a factor of some hundreds.
constexpr double singular_condition = 1e13;

}  // namespace

Solution solve(const MatrixView& a, std::span<const double> b, const Options& options) {
  require_matching_sizes(a, b);
  const auto n = static_cast<Index>(a.n);
  const Host host = Host::from_environment();
  const Group ranks{options.ranks};
  const OpenBackend backend =
      open_backend(options.backend, "linpack", host, {options.rank_on_node});
  const auto [p, q] = default_grid(ranks.size(), backend.device.is_gpu);
  const Config config{
      .n = n,
      .block = static_cast<Index>(std::min<std::size_t>(options.block_size, largest_block + 1)),
      .p = p,
      .q = q,
      .sides = 2,
      .blas_library = options.blas_library};
  Solver solver{config, find_resources(backend, options.threads, memory_budget(host), 1, ranks),
                options.ranks};
  const CallerSystem system{a, b, solver.pool()};
  solver.load(system);

  const Seconds start = now();
  Solution solution{.x = solver.solve(options.progress)};
  solution.time_s = (now() - start).value;
  solution.gflops = flop_count(n) / solution.time_s / 1e9;

  solution.condition = system.condition(std::span{solution.x}.subspan(a.n));
  if (solution.condition >= singular_condition) {
    throw SingularSystem(fmt::format(
        "The matrix is singular to working precision: its condition number is about {:.0e}.",
        solution.condition));
  }
  solution.x.resize(a.n);
  solution.residual = solver.residual(system, solution.x);
  if (solution.residual >= residual_limit) {
    throw Error(
        fmt::format("The solution failed its check: the scaled residual is {:.3g}, and "
                    "must be below {}.",
                    solution.residual, residual_limit));
  }
  return solution;
}

}  // namespace perwatt::linpack
