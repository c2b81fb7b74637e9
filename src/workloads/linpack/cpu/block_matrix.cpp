#include "workloads/linpack/cpu/block_matrix.hpp"

#include <algorithm>

#include "workloads/linpack/schedule.hpp"

namespace perwatt::linpack {

BlockMatrix::BlockMatrix(Grid grid, Index granule)
    : grid_(grid), granule_(granule), values_(doubles_needed(grid, granule)) {}

Index BlockMatrix::doubles_needed(Grid grid, Index granule) {
  return round_up(grid.n, tile_rows) * (round_up(grid.n, granule) + granule);
}

Range BlockMatrix::columns(Index j) const {
  return j == grid_.rhs_column() ? Range{grid_.n, grid_.n + right_hand_sides_} : grid_.span(j);
}

Rows<double> BlockMatrix::tile(Index i, Index j) const {
  const Index columns_before = round_up(columns(j).begin, granule_);
  const Rows<double> block_column{values_.data() + columns_before * height({0, grid_.steps()}),
                                  round_up(columns(j).size(), granule_)};
  return block_column.from(i * grid_.block, 0);
}

void BlockMatrix::load(const System& system, cpu::Team& team) {
  right_hand_sides_ = system.right_hand_sides();
  const std::vector<int> domains = team.domains();
  const int domain_count = std::ranges::max(domains) + 1;
  team.run([&](int worker) {
    const int domain = domains[worker];
    const Index rank = std::count(domains.begin(), domains.begin() + worker, domain);
    const Range rows =
        Range{0, height({0, grid_.steps()})}.part(rank, std::ranges::count(domains, domain));
    const Range real{rows.begin, std::clamp(grid_.n, rows.begin, rows.end)};
    for (Index j = 0; j <= grid_.rhs_column(); ++j) {
      if (home_domain(j, domain_count) != domain) continue;
      const Rows<double> to = tile(0, j);
      system.fill(real, columns(j), to[real.begin], to.stride);
      for (Index i = rows.begin; i < rows.end; ++i) {
        std::fill(to[i] + (i < real.end ? columns(j).size() : 0), to[i + 1], 0.0);
      }
    }
  });
}

}  // namespace perwatt::linpack
