#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>

#include "backends/cpu/huge_buffer.hpp"

namespace perwatt::spmv {

/// Zeroed values, which copies share. A large one is on huge pages and untouched until it is
/// filled.
template <class Value>
class Array : public std::span<Value> {
 public:
  Array() = default;
  explicit Array(Index count) {
    const Index bytes = count * Index{sizeof(Value)};
    if (bytes >= cpu::huge_page_bytes) {
      owner_ = cpu::allocate_huge(bytes);
    } else {
      owner_ = std::shared_ptr<Line[]>{new Line[divide_up(bytes, sizeof(Line))]()};
    }
    std::span<Value>::operator=({static_cast<Value*>(owner_.get()), std::size_t(count)});
  }

  void shorten(Index count) { std::span<Value>::operator=(this->first(count)); }

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  std::shared_ptr<void> owner_;
};

using Column = std::int32_t;
constexpr Index longest_side = std::numeric_limits<Column>::max();

/// Well-formed compressed rows that somebody else owns. `starts` begins with 0.
template <class Real>
struct CsrView {
  Index columns = 0;
  std::span<const Index> starts;
  std::span<const Column> indices;
  /// There are two values for each entry if `is_complex`. The layouts take real matrices only.
  std::span<const Real> values;
  bool is_complex = false;

  [[nodiscard]] Index rows() const { return std::ssize(starts) - 1; }
  [[nodiscard]] Index entries() const { return starts.back(); }
  [[nodiscard]] Range row(Index which) const { return {starts[which], starts[which + 1]}; }
  /// Returns the number of reals in each value, and in each element of x and y.
  [[nodiscard]] Index parts() const { return is_complex ? 2 : 1; }
  /// Returns the size in the usual libraries, which use 32-bit integers where those suffice.
  [[nodiscard]] Index csr_bytes() const {
    return (entries() > longest_side ? 8 : 4) * (rows() + 1) +
           entries() * (4 + parts() * Index{sizeof(Real)});
  }
};

template <class Real>
struct OwnedCsr {
  OwnedCsr() = default;
  OwnedCsr(Index column_count, Array<Index> row_starts, bool has_pairs = false)
      : columns(column_count),
        starts(std::move(row_starts)),
        indices(starts.back()),
        values(starts.back() * (has_pairs ? 2 : 1)),
        is_complex(has_pairs) {}

  [[nodiscard]] CsrView<Real> view() const {
    return {.columns = columns,
            .starts = starts,
            .indices = indices,
            .values = values,
            .is_complex = is_complex};
  }

  Index columns = 0;
  Array<Index> starts{1};
  Array<Column> indices;
  Array<Real> values;
  bool is_complex = false;
};

/// Returns the starts of rows of which `length(row)` gives the lengths.
template <class Length>
Array<Index> starts_of(Index rows, Length length) {
  Array<Index> starts{rows + 1};
  for (Index row = 0; row < rows; ++row) starts[row + 1] = starts[row] + length(row);
  return starts;
}

/// Returns the entries of a real matrix for which `renumber(column)` is not negative, in those
/// columns.
template <class Real, class Renumber>
OwnedCsr<Real> select_columns(const CsrView<Real>& a, Index columns, Renumber renumber) {
  OwnedCsr<Real> part{columns, starts_of(a.rows(), [&](Index row) {
                        return std::ranges::count_if(
                            a.indices.subspan(a.starts[row], a.row(row).size()),
                            [&](Column column) { return renumber(column) >= 0; });
                      })};
  for (Index from = 0, to = 0; from < a.entries(); ++from) {
    if (const Index column = renumber(a.indices[from]); column >= 0) {
      part.indices[to] = static_cast<Column>(column);
      part.values[to++] = a.values[from];
    }
  }
  return part;
}

/// Returns the real matrix of twice the size that does to pairs of reals what a complex one does.
template <class Real>
OwnedCsr<Real> real_form(const CsrView<Real>& a) {
  OwnedCsr<Real> real{
      2 * a.columns, starts_of(2 * a.rows(), [&](Index row) { return 2 * a.row(row / 2).size(); })};
  for (Index row = 0, to = 0; row < 2 * a.rows(); ++row) {
    for (Index from = a.starts[row / 2]; from < a.starts[row / 2 + 1]; ++from, to += 2) {
      const Real re = a.values[2 * from], im = a.values[2 * from + 1];
      real.indices[to] = 2 * a.indices[from];
      real.indices[to + 1] = 2 * a.indices[from] + 1;
      real.values[to] = row % 2 == 0 ? re : im;
      real.values[to + 1] = row % 2 == 0 ? -im : re;
    }
  }
  return real;
}

}  // namespace perwatt::spmv
