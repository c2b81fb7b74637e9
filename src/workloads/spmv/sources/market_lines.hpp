#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/cpu/thread_pool.hpp"
#include "core/index.hpp"
#include "workloads/spmv/csr.hpp"

namespace perwatt::spmv {

enum class Field { real, integer, pattern, complex };
enum class Symmetry { general, symmetric, skew, hermitian };

/// What is wrong with a line, without a full stop. Whoever knows its number makes the InputError.
struct LineFault {
  std::string text;
};

struct MarketHeader {
  bool is_array = false;
  Field field = Field::real;
  Symmetry symmetry = Symmetry::general;
  Index rows = 0;
  Index columns = 0;
  /// The number of entry lines that follow the header.
  Index entries = 0;

  /// Returns the number of reals that are kept for each entry.
  [[nodiscard]] Index parts() const { return field == Field::complex ? 2 : 1; }

  /// Returns false if the line is not a banner. This and `read_sizes` throw LineFault.
  bool read_banner(std::string_view line);
  void read_sizes(std::string_view line);
};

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
