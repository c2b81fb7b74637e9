#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "backends/cpu/thread_pool.hpp"
#include "workloads/spmv/csr.hpp"

namespace perwatt::spmv {

/// Returns a number in [−1, 1) that depends on the arguments alone.
[[nodiscard]] double seeded_value(Index first, Index second);

/// A square matrix of which any row can be made alone, so that threads and ranks need not agree.
struct Generator {
  Index rows = 0;
  /// An approximate upper bound on the number of entries.
  double entries = 0;
  std::function<Index(Index row)> length;
  /// Writes a row's columns in ascending order, without repeats.
  std::function<void(Index row, std::span<Column> columns)> fill;

  /// Makes some rows, with a different seeded value in every entry.
  [[nodiscard]] OwnedCsr<double> make(Range own_rows, cpu::ThreadPool& pool) const;
};

/// Parses SHAPE[:ROWS[:PER_ROW]], and returns none if there is no such shape. Throws InputError for
/// bad numbers.
[[nodiscard]] std::optional<Generator> generator_named(std::string_view name);

}  // namespace perwatt::spmv
