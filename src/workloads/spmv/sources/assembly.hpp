#pragma once

#include "backends/cpu/thread_pool.hpp"
#include "workloads/spmv/sources/market_lines.hpp"

namespace perwatt::spmv {

/// A file's entries as it lists them. A pattern has no values.
struct Listing {
  Array<Position> positions;
  Array<double> values;
};

/// Mirrors the entries as the symmetry says, sorts each row, and sums repeated entries in the
/// file's order.
[[nodiscard]] OwnedCsr<double> assemble(const MarketHeader& header, const Listing& listing,
                                        cpu::ThreadPool& pool);

}  // namespace perwatt::spmv
