#include "workloads/linpack/caller_system.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

namespace perwatt::linpack {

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

/// Visits the entries in the order in which they lie in memory.
template <class Visit>
void CallerSystem::for_each_entry(Range rows, Range columns, Visit visit) const {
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

CallerSystem::CallerSystem(const MatrixView& a, std::span<const double> b, cpu::ThreadPool& pool)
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

void CallerSystem::require_finite_row(Index i) const {
  for (Index j = 0; j < n_; ++j) {
    if (std::isfinite(at(i, j))) continue;
    throw InputError(fmt::format("The matrix holds {} in row {}, column {} (counting from 1).",
                                 at(i, j), i + 1, j + 1));
  }
  throw InputError(fmt::format("b holds {} in row {} (counting from 1).", b_[i], i + 1));
}

void CallerSystem::fill(Range rows, Range columns, double* out, Index stride) const {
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

double CallerSystem::condition(std::span<const double> probe_solution) const {
  double largest = 1;
  for (Index j = 0; j < n_; ++j) {
    if (std::isnan(probe_solution[j])) return std::numeric_limits<double>::infinity();
    largest = std::max(largest, std::abs(probe_solution[j]) * column_scale_[j]);
  }
  return largest;
}

}  // namespace perwatt::linpack
