#include "workloads/linpack/substitution.hpp"

namespace perwatt::linpack {
namespace {

/// Solves T x = y, where y is the sum of `parts` over each process row.
std::vector<double> substitute(Grid grid, const GridRanks& ranks, Kernels& kernels,
                               Triangle triangle, std::vector<double> parts) {
  std::vector<double> x(grid.n);
  for (Index step = 0; step < grid.steps(); ++step) {
    const Index k = triangle == Triangle::lower ? step : grid.steps() - 1 - step;
    const std::span known = std::span{x}.subspan(grid.span(k).begin, grid.span(k).size());
    if (grid.down.owns(k)) {
      std::copy_n(&parts[grid.first_row(k)], known.size(), known.begin());
      ranks.row().all_reduce(known, Reduction::sum);
      if (grid.across.owns(k)) kernels.solve_diagonal(k, triangle, known.data());
    }
    ranks.all().broadcast(std::as_writable_bytes(known), ranks.owner(k, k));
    if (grid.across.owns(k)) kernels.subtract_known(k, triangle, known.data(), parts);
  }
  return x;
}

/// Splits a whole vector into terms of a sum over each process row: the first column has it all.
std::vector<double> parts_of(Grid grid, const std::vector<double>& whole) {
  std::vector<double> parts(grid.row_count());
  for (Index i = 0; grid.across.rank == 0 && i < grid.row_count(); ++i)
    parts[i] = whole[grid.global_row(i)];
  return parts;
}

}  // namespace

std::vector<double> back_substitute(Grid grid, const GridRanks& ranks, Kernels& kernels,
                                    Index side) {
  std::vector<double> parts(grid.row_count());
  if (grid.across.owns(grid.rhs_column())) kernels.read_rhs(side, parts);
  return substitute(grid, ranks, kernels, Triangle::upper, std::move(parts));
}

std::vector<double> apply_inverse(Grid grid, const GridRanks& ranks, Kernels& kernels,
                                  const std::vector<double>& r) {
  const std::vector<double> y =
      substitute(grid, ranks, kernels, Triangle::lower, parts_of(grid, r));
  return substitute(grid, ranks, kernels, Triangle::upper, parts_of(grid, y));
}

}  // namespace perwatt::linpack
