#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include "backends/cpu/thread_pool.hpp"
#include "perwatt/linpack.hpp"
#include "workloads/linpack/residual.hpp"
#include "workloads/linpack/solver.hpp"
#include "workloads/linpack/system.hpp"

namespace perwatt::linpack {
namespace {

/// This lies below 1 / ε, because the estimate can be low by a factor of some hundreds.
constexpr double singular_condition = 1e13;

/// Throws InputError unless `a` is square within its storage and `b` matches it.
void require_matching_sizes(const MatrixView& a, std::span<const double> b) {
  const std::size_t step = a.leading_dimension == 0 ? a.n : a.leading_dimension;
  if (a.n == 0) throw InputError("The matrix is empty: n is 0.");
  if (step < a.n) {
    throw InputError(fmt::format("The leading dimension, {}, is below n = {}.", step, a.n));
  }
  if (a.values.size() < a.n || (a.values.size() - a.n) / step < a.n - 1) {
    throw InputError(fmt::format("{} values are too few for n = {} with a leading dimension of {}.",
                                 a.values.size(), a.n, step));
  }
  if (b.size() != a.n) throw InputError(fmt::format("b has {} entries, not {}.", b.size(), a.n));
}

/// A library caller's A and b, with a second right-hand side that probes the condition of A.
/// Rounding usually leaves a singular matrix with a tiny pivot rather than zero, and its huge,
/// meaningless solution passes the residual check. The probe's solution gives that away.
class CallerSystem final : public System {
 public:
  /// Reads all of `a`. Throws InputError, naming the entry, if one is not finite.
  CallerSystem(const MatrixView& a, std::span<const double> b, cpu::ThreadPool& pool)
      : a_(a.values),
        b_(b),
        n_(static_cast<Index>(a.n)),
        column_scale_(a.n, std::numeric_limits<double>::min()),
        probe_(a.n) {
    Index& leading = a.layout == Layout::row_major ? row_step_ : column_step_;
    leading = static_cast<Index>(std::max(a.leading_dimension, a.n));
    const Range all{0, n_};
    pool.for_each_worker([&](int worker) {
      for_each_entry(all, all.part(worker, pool.size()), [&](Index, Index j, double value) {
        column_scale_[j] = std::max(column_scale_[j], std::abs(value));
      });
    });
    pool.for_each_worker([&](int worker) {
      for_each_entry(all.part(worker, pool.size()), all, [&](Index i, Index j, double value) {
        probe_[i] += std::abs(value) / column_scale_[j];
      });
    });
    std::mt19937_64 fixed_sequence;
    std::uniform_real_distribution<double> weight{-1, 1};
    for (Index i = 0; i < n_; ++i) {
      if (!std::isfinite(probe_[i] + b_[i])) require_finite_row(i);
      probe_[i] *= weight(fixed_sequence);
    }
  }

  [[nodiscard]] Index size() const override { return n_; }

  void fill(Range rows, Range columns, double* out, Index stride) const override {
    const auto put = [&](Index i, Index j, double value) {
      out[(i - rows.begin) * stride + j - columns.begin] = value;
    };
    // A transposing copy goes in bands of one cache line, so that each line is written at one go.
    const Index band = column_step_ == 1 ? columns.size() : 8;
    constexpr Index height = 256;
    const Index end = std::min(columns.end, n_);
    for (Index top = rows.begin; top < rows.end; top += height) {
      for (Index left = columns.begin; left < end; left += band) {
        const Index width = std::min(band, end - left);
        for (Index i = top; i < std::min(top + height, rows.end); ++i) {
          for (Index j = left; j < left + width; ++j) put(i, j, at(i, j));
        }
      }
    }
    for (Index j = std::max(columns.begin, n_); j < columns.end; ++j) {
      for (Index i = rows.begin; i < rows.end; ++i) put(i, j, j == n_ ? b_[i] : probe_[i]);
    }
  }

  /// Estimates the condition number from the probe's solution. The units of the equations and of
  /// the unknowns hardly affect it.
  [[nodiscard]] double condition(std::span<const double> probe_solution) const {
    double largest = 1;
    for (Index j = 0; j < n_; ++j) {
      if (std::isnan(probe_solution[j])) return std::numeric_limits<double>::infinity();
      largest = std::max(largest, std::abs(probe_solution[j]) * column_scale_[j]);
    }
    return largest;
  }

 private:
  [[nodiscard]] double at(Index i, Index j) const { return a_[i * row_step_ + j * column_step_]; }

  /// Visits the entries in the order in which they lie in memory.
  template <class Visit>
  void for_each_entry(Range rows, Range columns, Visit visit) const {
    if (column_step_ == 1) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        for (Index j = columns.begin; j < columns.end; ++j) visit(i, j, a_[i * row_step_ + j]);
      }
    } else {
      for (Index j = columns.begin; j < columns.end; ++j) {
        for (Index i = rows.begin; i < rows.end; ++i) visit(i, j, a_[i + j * column_step_]);
      }
    }
  }

  void require_finite_row(Index i) const {
    for (Index j = 0; j < n_; ++j) {
      if (std::isfinite(at(i, j))) continue;
      throw InputError(fmt::format("The matrix holds {} in row {}, column {} (counting from 1).",
                                   at(i, j), i + 1, j + 1));
    }
    throw InputError(fmt::format("b holds {} in row {} (counting from 1).", b_[i], i + 1));
  }

  std::span<const double> a_;
  std::span<const double> b_;
  Index n_;
  Index row_step_ = 1;
  Index column_step_ = 1;
  std::vector<double> column_scale_;
  std::vector<double> probe_;
};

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
