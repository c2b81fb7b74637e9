#pragma once

#include "backends/mpi/group.hpp"
#include "workloads/linpack/grid.hpp"

namespace perwatt::linpack {

class GridRanks {
 public:
  /// The first P × Q ranks of `world` take their places row by row, or column by column.
  GridRanks(const Group& world, int p, int q, bool is_column_major)
      : all_(world.subgroup(0, 1, p * q)),
        down_step_(is_column_major ? 1 : q),
        across_step_(is_column_major ? p : 1),
        down_{p, world.rank() / down_step_ % p},
        across_{q, world.rank() / across_step_ % q},
        row_(all_.subgroup(down_.rank * down_step_, across_step_, q)),
        column_(all_.subgroup(across_.rank * across_step_, down_step_, p)) {}

  [[nodiscard]] Axis down() const { return down_; }
  [[nodiscard]] Axis across() const { return across_; }
  [[nodiscard]] const Group& all() const { return all_; }
  [[nodiscard]] int owner(Index i, Index j) const {
    return down_.owner(i) * down_step_ + across_.owner(j) * across_step_;
  }

  [[nodiscard]] const Group& row() const { return row_; }

  // Messages that may be in flight at the same time have different tags.
  [[nodiscard]] Group for_pivots() const { return column_.with_tag(1); }
  [[nodiscard]] Group for_panel(Index k) const { return row_.with_tag(2 + k % panel_slots); }
  [[nodiscard]] Group for_rows(Index j) const {
    return column_.with_tag(2 + panel_slots + j / across_.ranks);
  }

  /// MPI promises no tag above 32767.
  static constexpr Index most_own_columns = 32'000;

 private:
  Group all_;
  int down_step_;
  int across_step_;
  Axis down_;
  Axis across_;
  Group row_;
  Group column_;
};

}  // namespace perwatt::linpack
