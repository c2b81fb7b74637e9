#include "workloads/spmv/sources/generators.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <numeric>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt::spmv {
namespace {

/// Returns a seeded number in [0, 1).
double seeded_share(Index first, Index second) { return (seeded_value(first, second) + 1) / 2; }

/// Draws from a range that is shorter by the number of draws. After sorting, adding i to the i-th
/// draw makes them all distinct.
void draw_columns(Index row, Range among, std::span<Column> columns) {
  const auto choices = static_cast<double>(among.size() - std::ssize(columns) + 1);
  for (Index i = 0; Column & column : columns)
    column = static_cast<Column>(seeded_share(~row, i++) * choices);
  std::ranges::sort(columns);
  for (Index i = among.begin; Column & column : columns) column += static_cast<Column>(i++);
}

Generator with_rows_of(Index rows, Index per_row, std::function<Index(Index)> length,
                       Index band = longest_side) {
  return {rows, static_cast<double>(rows) * static_cast<double>(per_row), std::move(length),
          [rows, width = std::min(band, rows)](Index row, std::span<Column> columns) {
            const Index first = std::clamp<Index>(row - width / 2, 0, rows - width);
            draw_columns(row, {first, first + width}, columns);
          }};
}

Generator uniform(Index rows, Index per_row) {
  return with_rows_of(rows, per_row, [=](Index /*row*/) { return per_row; });
}

Generator banded(Index rows, Index per_row) {
  return with_rows_of(
      rows, per_row, [=](Index /*row*/) { return per_row; }, 128 * per_row);
}

/// Pareto's law with an exponent of 1.25, whose mean is five times its least value.
Generator power_law(Index rows, Index per_row) {
  return with_rows_of(rows, per_row, [=](Index row) {
    const double length =
        static_cast<double>(per_row) / 5 * std::pow(1 - seeded_share(row, -1), -0.8);
    return static_cast<Index>(std::min(length + seeded_share(row, -2), static_cast<double>(rows)));
  });
}

/// An arrow: a full first row and column, and a band on the diagonal.
Generator dense_row(Index rows, Index per_row) {
  const Index width = std::max<Index>(per_row - 2, 1);
  return {rows, static_cast<double>(rows) * static_cast<double>(width + 2),
          [=](Index row) { return row == 0 ? rows : width + 1; },
          [=](Index row, std::span<Column> columns) {
            const Index first =
                std::clamp<Index>(row - width / 2 - 1, 0, rows - std::ssize(columns));
            std::iota(columns.begin(), columns.end(), first);
            columns[0] = 0;
          }};
}

/// A square or a cube of points with `unknowns` each, coupled along the axes or to all neighbours.
struct Grid {
  Index side, depth, unknowns;
  bool is_star;

  template <class Visit>
  void visit_columns(Index row, Visit visit) const {
    const Index point = row / unknowns;
    const std::array at{point / side / side, point / side % side, point % side};
    for (int move = 0; move < 27; ++move) {
      const Index z = at[0] + move / 9 - 1, y = at[1] + move / 3 % 3 - 1, x = at[2] + move % 3 - 1;
      if (std::min({x, y, z}) < 0 || z >= depth || std::max(x, y) >= side) continue;
      if (is_star && (z != at[0]) + (y != at[1]) + (x != at[2]) > 1) continue;
      for (Index unknown = 0; unknown < unknowns; ++unknown)
        visit(static_cast<Column>(((z * side + y) * side + x) * unknowns + unknown));
    }
  }
};

Generator stencil(Index rows, Index points) {
  if (std::ranges::count(std::array{5, 7, 9, 27, 81}, points) == 0)
    throw InputError("A stencil has 5 or 9 points in 2-D, or 7, 27 or 81 in 3-D.");
  const bool is_flat = points == 5 || points == 9;
  const Index unknowns = points == 81 ? 3 : 1, nodes = rows / unknowns;
  const auto side = static_cast<Index>((is_flat ? std::sqrt(nodes) : std::cbrt(nodes)) + 1e-6);
  const Grid grid{side, is_flat ? 1 : side, unknowns, points < 9};
  return {
      side * side * grid.depth * unknowns, static_cast<double>(rows) * static_cast<double>(points),
      [=](Index row) {
        Index length = 0;
        grid.visit_columns(row, [&](Column /*column*/) { ++length; });
        return length;
      },
      [=](Index row, std::span<Column> columns) {
        grid.visit_columns(row, [at = columns.begin()](Column column) mutable { *at++ = column; });
      }};
}

struct Shape {
  std::string_view name;
  Generator (*make)(Index rows, Index per_row);
  Index rows, per_row;
};

/// The defaults have about 25 million entries.
constexpr Shape shapes[] = {{"stencil", stencil, 1'000'000, 27},
                            {"banded", banded, 1'500'000, 16},
                            {"uniform", uniform, 2'400'000, 10},
                            {"power-law", power_law, 2'400'000, 10},
                            {"dense-row", dense_row, 4'000'000, 6}};

}  // namespace

double seeded_value(Index first, Index second) {
  // Two rounds of SplitMix64's mixer.
  std::uint64_t bits = 0;
  for (const std::uint64_t part : {first, second}) {
    bits += (part + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
  }
  return static_cast<double>(static_cast<Index>(bits >> 11)) * 0x1p-52 - 1;
}

OwnedCsr<double> Generator::make(Range own_rows, cpu::ThreadPool& pool) const {
  OwnedCsr<double> a{
      rows, starts_of(own_rows.size(), [&](Index row) { return length(own_rows.begin + row); })};
  pool.parallel_for_ranges(own_rows.size(), [&](Range part) {
    for (Index row = part.begin; row < part.end; ++row) {
      const Index first = a.starts[row], end = a.starts[row + 1];
      fill(own_rows.begin + row, a.indices.subspan(first, end - first));
      for (Index i = first; i < end; ++i)
        a.values[i] = seeded_value(own_rows.begin + row, a.indices[i]);
    }
  });
  return a;
}

std::optional<Generator> generator_named(std::string_view name) {
  const auto words = split(lower_case(name), ':');
  const auto* shape = std::ranges::find(shapes, words.empty() ? "" : words[0], &Shape::name);
  if (shape == std::end(shapes)) return std::nullopt;
  const auto count = [&](std::size_t which, Index otherwise) -> Index {
    if (which >= words.size()) return otherwise;
    const double given = parse_number(words[which]).value_or(0);
    return given >= 1 && given <= longest_side && given == std::trunc(given)
               ? static_cast<Index>(given)
               : 0;
  };
  const Index rows = count(1, shape->rows), per_row = count(2, shape->per_row);
  if (words.size() > 3 || per_row == 0 || rows < std::max<Index>(per_row, 2)) {
    throw InputError(fmt::format(
        "'{}' should read {}[:ROWS[:PER_ROW]], in whole numbers, with more rows than entries in a "
        "row and fewer than 2^31.",
        printable(std::string{name}), shape->name));
  }
  return shape->make(rows, per_row);
}

}  // namespace perwatt::spmv
