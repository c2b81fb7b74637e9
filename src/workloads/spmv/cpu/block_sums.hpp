// Both of the CPU's layouts for scattered columns keep the sums of a block of rows in the cache,
// and take the block's entries in the order of their columns.
#pragma once

#include "workloads/spmv/blocks.hpp"
#include "workloads/spmv/csr.hpp"

namespace perwatt::spmv {

/// A long row uses this many sums in turn, so that an addition need not wait for the one before.
constexpr Index sums_per_long_row = 8;
constexpr Index most_long_rows = 1023;
/// A block has at most this many sums. Padding entries go to the last few.
constexpr Index most_sums = 1 << 16;
constexpr Index most_summed_rows = most_sums - sums_per_long_row * (most_long_rows + 1);

/// Lists a block's long rows, counted from its first row. Their extra sums follow those of its
/// rows.
using LongRows = std::vector<std::uint16_t>;

/// Calls place(entry, sum) for each entry of a block that will be sorted into `bins`.
template <class Visit>
LongRows assign_sums(std::span<const Index> starts, const Block& block, Index bins, Visit place) {
  const Index longest_short_row =
      std::max({2 * bins, block.entries.size() / most_long_rows, Index{64}});
  LongRows long_rows;
  for (Index row = 0; row < block.rows.size(); ++row) {
    const Index begin = std::max(starts[block.rows.begin + row], block.entries.begin),
                end = std::min(starts[block.rows.begin + row + 1], block.entries.end);
    const bool is_long = end - begin > longest_short_row;
    const Index first =
        is_long ? block.rows.size() + sums_per_long_row * std::ssize(long_rows) : row;
    if (is_long) long_rows.push_back(row);
    for (Index entry = begin; entry < end; ++entry)
      place(entry, static_cast<std::uint16_t>(first + (is_long ? entry % sums_per_long_row : 0)));
  }
  return long_rows;
}

}  // namespace perwatt::spmv
