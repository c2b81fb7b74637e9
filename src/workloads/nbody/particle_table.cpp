#include "workloads/nbody/particle_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/table_reader.hpp"
#include "core/text.hpp"
#include "workloads/nbody/checks.hpp"

namespace perwatt::nbody {
namespace {

constexpr std::size_t quantities = 7;
constexpr const char* all_quantities = "mass, x, y, z, vx, vy and vz";
/// The first spelling is the one for messages.
const Cells spellings[quantities] = {{"mass", "m"},
                                     {"x", "posx", "rx", "positionx"},
                                     {"y", "posy", "ry", "positiony"},
                                     {"z", "posz", "rz", "positionz"},
                                     {"vx", "velx", "velocityx"},
                                     {"vy", "vely", "velocityy"},
                                     {"vz", "velz", "velocityz"}};

using Values = std::array<double, quantities>;

/// A name counts without its case, its punctuation, or a last part in brackets, which is its unit.
/// So "Mass(t=0)_[Msun]" is not the mass.
std::vector<std::size_t> columns_named(std::size_t quantity, const Names& names) {
  std::vector<std::size_t> found;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Names words = words_of(lower_case(names[i].substr(0, names[i].find_last_of("(["))));
    if (std::ranges::count(spellings[quantity], join(words, "")) > 0) found.push_back(i);
  }
  return found;
}

bool names_positions(const Names& names) {
  return std::ranges::none_of(std::array{1, 2, 3},
                              [&](int axis) { return columns_named(axis, names).empty(); });
}

std::array<std::size_t, quantities> columns_of_table(const TableReader& table, const Path& file) {
  std::array<std::size_t, quantities> columns{0, 1, 2, 3, 4, 5, 6};
  for (std::size_t quantity = 0; quantity < quantities && !table.names().empty(); ++quantity) {
    const auto found = columns_named(quantity, table.names());
    if (found.size() != 1)
      fail_at(file, table.header_line(),
              fmt::format("the header has {} column for {}", found.empty() ? "no" : "more than one",
                          spellings[quantity][0]));
    columns[quantity] = found[0];
  }
  return columns;
}

double quantity_in(const TableReader& table, std::string_view cell, std::string_view name) {
  if (const double value = table.number(cell); !std::isnan(value)) return value;
  if (cell.empty()) table.fail(fmt::format("{} is missing", name));
  if (lower_case(cell).ends_with("nan") || lower_case(cell).ends_with("inf"))
    table.fail(fmt::format("{} is {}, and must be a finite number", name, cell));
  table.fail(table.number_fault(name, cell));
}

/// A body at rest at the centre of a symmetric system also equals the sums, and is no row of
/// totals.
bool is_sum(const Values& row, const Values& sums) {
  const auto is_close = [](double a, double b) { return std::abs(a - b) <= 1e-4 * std::abs(a); };
  return std::ranges::equal(row, sums, is_close) && std::ranges::count(row, 0.0) < 6;
}

}  // namespace

ParticleTable read_particle_table(const Path& file) {
  TableReader table{file, names_positions, all_quantities};
  const auto columns = columns_of_table(table, file);
  ParticleTable read;
  std::optional<double> count;
  Values sums{};
  while (table.next()) {
    const std::size_t size = table.cells().size();
    if (table.names().empty() && size != quantities) {
      // Many N-body codes start a table with the count of particles and the time.
      if (size <= 2 && read.lines.empty() && (count || (count = table.number(table[0])) > 0))
        continue;
      table.fail(fmt::format("it has {}, and a table without a header has 7: {}",
                             count_of(size, "value"), all_quantities));
    }
    if (std::ssize(read.particles) == most_particles)
      table.fail(fmt::format("there can be {} particles at most", most_particles));
    const bool is_labelled_total = std::ranges::any_of(table.cells(), is_total);
    Values row{};
    for (std::size_t i = 0; i < quantities && !is_labelled_total; ++i)
      row[i] = quantity_in(table, table[columns[i]], spellings[i][0]);
    if (is_labelled_total || (read.lines.size() > 1 && is_sum(row, sums)))
      table.fail("this row holds totals, and is no particle; delete it");
    if (row[0] < 0) table.fail("the mass is negative");
    std::ranges::transform(sums, row, sums.begin(), std::plus{});
    read.particles.push_back({row[0], {row[1], row[2], row[3]}, {row[4], row[5], row[6]}});
    read.lines.push_back(table.line());
  }
  if (read.lines.empty())
    throw InputError(fmt::format("{} has no rows of {}.", file.string(), all_quantities));
  if (count && *count != static_cast<double>(read.lines.size()))
    throw InputError(fmt::format("{} starts with a count of {} particles, and has {}.",
                                 file.string(), *count, read.lines.size()));
  return read;
}

}  // namespace perwatt::nbody
