#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/thread_pool.hpp"
#include "workloads/spmv/csr.hpp"
#include "workloads/spmv/sources/market_header.hpp"

namespace perwatt::spmv {

struct Position {
  Column row = 0;
  Column column = 0;
};

/// What the lines before some text have settled.
struct LinesBefore {
  Index entries = 0;
  /// Bit 0 is set after an entry below the diagonal, and bit 1 after one above it.
  int triangles = 0;
};

/// The entries of some lines. An array has no positions, and a pattern no values.
struct ParsedLines {
  std::vector<Position> positions;
  std::vector<double> values;
  /// The totals up to the end of these lines.
  LinesBefore totals;
  /// The number of lines that were parsed before any fault.
  Index lines = 0;
  std::optional<LineFault> fault;
};

/// `text` is whole lines, and ends in a line break. The memory of `parsed` is used again.
void parse_lines(std::string_view text, const MarketHeader& header, LinesBefore before,
                 ParsedLines& parsed);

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
