#pragma once

#include <cmath>

#include "workloads/spmv/csr.hpp"

namespace perwatt::spmv {

/// The shape of some rows, in terms that add up over ranks.
struct RowLengths {
  Index rows = 0;
  Index entries = 0;
  Index empty = 0;
  Index longest = 0;
  double squares = 0;

  void add(const RowLengths& other);
  [[nodiscard]] double mean() const {
    return static_cast<double>(entries) / std::max(static_cast<double>(rows), 1.0);
  }
  [[nodiscard]] double deviation() const {
    return std::sqrt(
        std::max(squares / std::max(static_cast<double>(rows), 1.0) - mean() * mean(), 0.0));
  }
};

[[nodiscard]] RowLengths row_lengths(std::span<const Index> starts);

/// Returns the share of the reads of x, taken row by row, that neither a cache of that size nor a
/// prefetcher would serve. It is estimated on fixed stretches of the entries.
[[nodiscard]] double scatter(std::span<const Column> indices, Index columns, Index element_bytes,
                             Index cache_bytes);

}  // namespace perwatt::spmv
