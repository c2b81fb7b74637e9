#include "workloads/linpack/cpu/cpu_kernels.hpp"

#include <algorithm>
#include <deque>

#include "workloads/linpack/cpu/back_substitution.hpp"
#include "workloads/linpack/cpu/block_matrix.hpp"
#include "workloads/linpack/cpu/blocking.hpp"
#include "workloads/linpack/cpu/panel.hpp"
#include "workloads/linpack/cpu/row_moves.hpp"
#include "workloads/linpack/cpu/site_blas.hpp"

namespace perwatt::linpack {
namespace {

class CpuKernels final : public Kernels {
 public:
  CpuKernels(Grid grid, cpu::Team& team, std::optional<SiteBlas> blas)
      : grid_(grid),
        team_(team),
        blas_(std::move(blas)),
        matrix_(grid, block_granule(simd_)),
        panels_(grid, simd_, team.size(), team.patience()),
        moves_(grid.steps()) {
    for (int worker = 0; worker < team.size(); ++worker) scratch_.emplace_back(tile_size());
    team.run([&](int worker) { std::fill_n(scratch_[worker].data(), tile_size(), 0.0); });
  }

  void load(const System& system) override { matrix_.load(system, team_); }

  std::optional<Index> factor_panel(Index k, Seat seat, int worker) override {
    const Range columns = grid_.span(k);
    const Panel panel{matrix_.tile(k, k), matrix_.height({k, grid_.steps()}), columns.size()};
    if (const auto stuck = panels_.factor(panel, seat, scratch_[worker].data())) {
      return columns.begin + *stuck;
    }
    if (seat.rank == 0) moves_[k] = net_moves(panels_.pivots().first(columns.size()));
    return std::nullopt;
  }

  // The exchange and the packing are one pass: rows bound for the top go straight into strips.
  void swap_and_solve(Index k, Index j, int worker) override {
    const Rows<double> a = matrix_.tile(k, j);
    const Index rows = grid_.span(k).size();
    const Index height = matrix_.height({k, k + 1});
    const Index columns = matrix_.columns(j).size();
    const Index packed = height * round_up(columns, simd_.strip);
    double* strips = scratch_[worker].data();
    if (rows < height) std::fill_n(strips, packed, 0.0);
    simd_.gather_strips(a.read_only(), moves_[k].source.data(), rows, columns, strips, height);
    for (const auto [from, to] : moves_[k].displaced) std::copy_n(a[from], columns, a[to]);
    simd_.solve_strips(matrix_.tile(k, k).read_only(), height, strips, columns);
    if (blas_) {
      unpack(strips, height, columns, a);
    } else {
      std::copy_n(strips, packed, a.data);
    }
  }

  void subtract_product(Index k, Index j, Range tiles) override {
    const Product product{.rows = matrix_.height(tiles),
                          .columns = matrix_.columns(j).size(),
                          .depth = grid_.block,
                          .a = matrix_.tile(tiles.begin, k).read_only(),
                          .b = matrix_.tile(k, j).data,
                          .c = matrix_.tile(tiles.begin, j)};
    if (blas_) {
      blas_->subtract_product(product);
    } else {
      subtract_in_pieces(product, simd_, team_.caches());
    }
  }

  std::vector<double> back_substitute() override {
    return linpack::back_substitute(matrix_, blas_ ? 0 : simd_.strip, team_);
  }

 private:
  [[nodiscard]] Index tile_size() const { return grid_.block * grid_.block; }

  void unpack(const double* strips, Index height, Index columns, Rows<double> to) const {
    for (Index left = 0; left < columns; left += simd_.strip) {
      const Rows<const double> from{strips + left * height, simd_.strip};
      for (Index i = 0; i < height; ++i) std::copy_n(from[i], simd_.strip, to[i] + left);
    }
  }

  Grid grid_;
  cpu::Team& team_;
  SimdKernels simd_ = simd_kernels();
  std::optional<SiteBlas> blas_;
  BlockMatrix matrix_;
  PanelFactorizer panels_;
  std::vector<RowMoves> moves_;
  std::deque<cpu::HugeBuffer> scratch_;
};

double bytes_in_pages(Index doubles) {
  return static_cast<double>(
      round_up(doubles * Index{sizeof(double)}, cpu::HugeBuffer::page_bytes));
}

}  // namespace

double cpu_kernels_bytes(Grid grid, int workers) {
  const SimdKernels simd = simd_kernels();
  const Index vectors = 8 * grid.n;  // Row moves, solutions and the residual.
  return bytes_in_pages(BlockMatrix::doubles_needed(grid, block_granule(simd))) +
         bytes_in_pages(PanelFactorizer::doubles_needed(grid, simd)) +
         bytes_in_pages(grid.block * grid.block) * workers + bytes_in_pages(vectors);
}

std::unique_ptr<Kernels> make_cpu_kernels(Grid grid, cpu::Team& team,
                                          const std::string& blas_library) {
  std::optional<SiteBlas> blas;
  if (!blas_library.empty()) blas.emplace(blas_library);
  return std::make_unique<CpuKernels>(grid, team, std::move(blas));
}

}  // namespace perwatt::linpack
