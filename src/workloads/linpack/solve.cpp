#include <fmt/format.h>

#include "perwatt/linpack.hpp"
#include "workloads/linpack/caller_system.hpp"
#include "workloads/linpack/hpl_system.hpp"
#include "workloads/linpack/residual.hpp"
#include "workloads/linpack/solver.hpp"

namespace perwatt::linpack {
namespace {

/// Below 1 / ε, because the estimate can be low by a factor of some hundreds.
constexpr double singular_condition = 1e13;

}  // namespace

Solution solve(const MatrixView& a, std::span<const double> b, const Options& options) {
  require_matching_sizes(a, b);
  const auto n = static_cast<Index>(a.n);
  Solver solver{n, options, memory_budget(Host::from_environment())};
  const CallerSystem system{a, b, solver.team()};
  solver.load(system);

  const Seconds start = now();
  Solution solution{.x = solver.solve()};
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
