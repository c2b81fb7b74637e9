#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "backends/cpu/thread_pool.hpp"
#include "workloads/spmv/csr.hpp"

namespace perwatt::spmv {

/// In [−1, 1), and a function of its arguments alone.
[[nodiscard]] double seeded_value(Index first, Index second);

/// A square matrix of which any row can be made alone, so that threads and ranks need not agree.
struct Generator {
  Index rows = 0;
  /// At most about so many.
  double entries = 0;
  std::function<Index(Index row)> length;
  /// Ascending, and without repeats.
  std::function<void(Index row, std::span<Column> columns)> fill;

  /// With values of its own for every entry.
  [[nodiscard]] OwnedCsr<double> make(Range own_rows, cpu::ThreadPool& pool) const;
};

/// For SHAPE[:ROWS[:PER_ROW]]; none if there is no such shape. Throws InputError for bad numbers.
[[nodiscard]] std::optional<Generator> generator_named(std::string_view name);

}  // namespace perwatt::spmv
