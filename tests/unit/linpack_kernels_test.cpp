#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <cmath>
#include <numeric>
#include <random>

#include "backends/cpu/fma_peak.hpp"
#include "unit/every_target.hpp"
#include "workloads/linpack/cpu/blocking.hpp"
#include "workloads/linpack/cpu/panel.hpp"
#include "workloads/linpack/residual.hpp"
#include "workloads/linpack/solver.hpp"
#include "workloads/linpack/system.hpp"

namespace perwatt::linpack {
namespace {

const MemoryBudget plenty{1e12, 1e12};

class LinpackOnEveryTarget : public EveryTarget {
 protected:
  void SetUp() override {
    EveryTarget::SetUp();
    simd_ = simd_kernels<double>();
  }

  Index between(Index low, Index high) { return std::uniform_int_distribution{low, high}(random_); }
  std::vector<double> random_values(Index count) {
    std::vector<double> values(count);
    for (double& value : values) value = std::uniform_real_distribution{-1.0, 1.0}(random_);
    return values;
  }

  SimdKernels<double> simd_;
  std::mt19937 random_{7};
};

std::vector<double> solve_hpl(const Config& config, int threads, double& residual) {
  Solver solver{config, find_resources({}, threads, plenty)};
  const HplSystem system = solver.benchmark_system();
  solver.load(system);
  auto x = solver.solve();
  residual = solver.residual(system, x);
  return x;
}

TEST_P(LinpackOnEveryTarget, IsTheOneThatRuns) {
  const std::string name = hwy::TargetName(GetParam());
  EXPECT_EQ(cpu::simd_target(), name.starts_with("AVX3") ? "AVX-512" + name.substr(4) : name);
}

TEST_P(LinpackOnEveryTarget, ProductMatchesPlainLoopsWhateverTheCaches) {
  for (int attempt = 0; attempt < 40; ++attempt) {
    const Index rows = between(1, 54);
    const Index columns = between(1, 3 * simd_.strip + 1);
    const Index depth = between(1, 37);
    const Index stride = round_up(columns, simd_.lanes);
    const auto a = random_values(rows * depth);
    const auto b = random_values(depth * stride);
    const auto before = random_values(rows * stride);
    auto c = before;
    subtract_in_pieces<double>(
        {rows, columns, depth, {a.data(), depth}, {b.data()}, {c.data(), stride}}, simd_,
        {.level2 = between(1, 20'000), .level3 = between(1, 50'000)});
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < columns; ++j) {
        const Index left = j - j % simd_.strip, width = simd_.width(columns - left);
        const double* column = &b[left * depth + j - left];
        double expected = before[i * stride + j];
        for (Index k = 0; k < depth; ++k) expected -= a[i * depth + k] * column[k * width];
        ASSERT_NEAR(c[i * stride + j], expected, 0x1p-52 * static_cast<double>(depth * depth + 2));
      }
    }
  }
}

/// Unblocked LU with partial pivoting; returns the pivots.
std::vector<Index> reference_panel(Rows<double> a, Index rows, Index columns) {
  std::vector<Index> pivots;
  for (Index j = 0; j < columns; ++j) {
    Index best = j;
    for (Index i = j; i < rows; ++i) best = std::abs(a[i][j]) > std::abs(a[best][j]) ? i : best;
    pivots.push_back(best);
    if (best != j) std::swap_ranges(a[j], a[j] + columns, a[best]);
    for (Index i = j + 1; i < rows; ++i) {
      a[i][j] /= a[j][j];
      for (Index k = j + 1; k < columns; ++k) a[i][k] -= a[i][j] * a[j][k];
    }
  }
  return pivots;
}

TEST_P(LinpackOnEveryTarget, PanelMatchesTheTextbookWithAnyThreadCount) {
  for (int attempt = 0; attempt < 24; ++attempt) {
    const Index columns = between(1, 50), rows = attempt % 5 == 0 ? columns : between(columns, 200);
    const int threads = 1 + attempt % 6;
    const Grid grid{.n = rows, .block = columns, .alignment = simd_.lanes};
    std::vector<double> a = random_values(rows * columns), expected = a;
    const auto pivots = reference_panel({expected.data(), columns}, rows, columns);

    const PanelBuffers buffers{grid, false, cpu::allocate_huge};
    PanelFactorizer<double> factorizer{grid, Group{}, threads, Seconds{0}};
    cpu::ThreadPool{threads}.reserve().run([&](int rank) {
      std::vector<double> scratch(scratch_size(grid));
      factorizer.factor(0, {a.data(), columns}, buffers, {rank, threads}, scratch.data());
    });
    ASSERT_TRUE(std::equal(pivots.begin(), pivots.end(), buffers.pivots(0)));
    for (std::size_t i = 0; i < a.size(); ++i) ASSERT_NEAR(a[i], expected[i], 1e-10);
  }
}

TEST_P(LinpackOnEveryTarget, SolvesAwkwardSizesInBothPrecisions) {
  for (const Index n : {1, 2, 3, 5, 7, 47, 48, 49, 97, 143}) {
    for (const Index block : {Index{0}, Index{48}, between(1, 40)}) {
      for (const bool is_mixed : {false, true}) {
        double residual = 0;
        solve_hpl({.n = n, .block = block, .is_mixed = is_mixed}, 2, residual);
        EXPECT_LT(residual, residual_limit / (is_mixed ? 1 : 8))
            << "n = " << n << ", block " << block;
      }
    }
  }
}

TEST_P(LinpackOnEveryTarget, ASitesBlasGivesTheSameSolution) {
  for (const Index n : {1, 23, 211}) {
    double residual = 0;
    const auto own = solve_hpl({n}, 3, residual);
    const auto theirs = solve_hpl({.n = n, .blas_library = "libopenblas.so.0"}, 3, residual);
    EXPECT_LT(residual, residual_limit / 8);
    for (Index i = 0; i < n; ++i) ASSERT_NEAR(own[i], theirs[i], 1e-9);
  }
}

INSTANTIATE_TEST_SUITE_P(Linpack, LinpackOnEveryTarget, every_target(), target_name);

TEST(Linpack, AnyNumberOfThreadsGivesTheSameBits) {
  double residual = 0;
  const auto alone = solve_hpl({1031, 96}, 1, residual);
  EXPECT_LT(residual, 1);
  for (const int threads : {2, 7, 128}) {
    EXPECT_EQ(solve_hpl({1031, 96}, threads, residual), alone) << threads;
  }
}

TEST(Linpack, TheGeneratorIsHpls) {
  std::vector<double> column(3);
  HplSystem{200}.fill({0, 3}, {0, 1}, column.data(), 1);
  EXPECT_EQ(column,
            (std::vector{-5.1599441937666413e-05, 0.38413122531282284, 0.44368366759894268}));

  constexpr Index n = 41;
  std::vector<double> block(n * n);
  HplSystem{n}.fill({5, n}, {7, n + 1}, block.data(), n);
  std::uint64_t state = 100;
  for (Index at = 0; at < n * (n + 1); ++at) {
    state = 6364136223846793005U * state + 1;
    if (at % n < 5 || at / n < 7) continue;
    ASSERT_EQ(block[(at % n - 5) * n + at / n - 7], 0.5 - static_cast<double>(state) * 0x1p-64);
  }
}

TEST(Linpack, TheCheckFailsAWrongOrUndefinedSolution) {
  double residual = 0;
  auto x = solve_hpl({100}, 0, residual);
  cpu::ThreadPool pool{2};
  for (const double wrong : {x[50] + 1e-8, std::nan(""), HUGE_VAL}) {
    x[50] = wrong;
    EXPECT_GT(scaled_residual(HplSystem{100}, x, pool), residual_limit) << wrong;
  }
}

TEST(Linpack, NetMovesEqualTheExchangesInTurn) {
  std::mt19937 random{3};
  for (int attempt = 0; attempt < 200; ++attempt) {
    std::vector<Index> rows(12);
    std::iota(rows.begin(), rows.end(), 0);
    auto moved = rows;
    std::vector<Index> pivots;
    for (Index i = 0; i < 7; ++i) {
      pivots.push_back(std::uniform_int_distribution<Index>{i, 11}(random));
      std::swap(rows[i], rows[pivots.back()]);
    }
    const RowSwap swap = row_swap_of({12, 7}, 0, pivots);
    std::ranges::copy(swap.sources, moved.begin());
    for (std::size_t i = 0; i < swap.displaced_to.size(); ++i)
      moved[swap.displaced_to[i]] = swap.displaced_from[i];
    ASSERT_EQ(moved, rows);
  }
}

}  // namespace
}  // namespace perwatt::linpack
