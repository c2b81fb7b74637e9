#include "results/power_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

constexpr std::pair<std::string_view, double> elapsed_units[] = {
    {"ms", 1e-3}, {"us", 1e-6}, {"ns", 1e-9}, {"min minutes", 60}, {"h hours", 3600}};
constexpr std::string_view time_words =
    "time timestamp datetime date epoch epochtime elapsedtime unixtime ts t elapsed seconds";
constexpr std::string_view device_words =
    "host hostname node nodename server instance index id uuid serial gpu card device pdu outlet "
    "rack cabinet chassis psu socket";
constexpr std::string_view series_words = "series name sensor metric meter channel label field";

std::optional<Clock> clock_of(std::string_view cell) {
  for (const DateOrder order : {DateOrder::day_first, DateOrder::month_first}) {
    if (const auto stamp = TimeParser{order}.parse(cell)) return stamp->clock;
  }
  const auto number = TimeParser{}.parse(replaced(cell, ",", "."));
  return number ? std::optional{number->clock} : std::nullopt;
}

/// Sets the time column, if this row has one. A date beats a number, which needs its name to vouch
/// for it unless it is Unix time.
bool find_time(TraceLayout& layout, const Names& cells, const std::optional<std::string>& wanted) {
  Names found;
  int best_rank = 1;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::string& name = layout.names[i];
    if (wanted && !name_matches(*wanted, name)) continue;
    const bool is_split = !clock_of(cells[i]) && i + 1 < cells.size() && !clock_of(cells[i + 1]);
    const auto clock = clock_of(is_split ? cells[i] + " " + cells[i + 1] : cells[i]);
    if (!clock || cells[i].empty()) continue;
    const int rank = !parse_number(replaced(cells[i], ",", ".")) ? 4
                     : unit_in_name(name)                        ? 0
                     : wanted || name_has_word(name, time_words) ? 2 + (clock == Clock::utc)
                                                                 : clock == Clock::utc;
    if (rank < best_rank) continue;
    if (std::exchange(best_rank, rank) < rank) found.clear();
    found.push_back(name);
    layout.time = i;
    layout.is_time_split = is_split;
  }
  if (found.size() > 1) {
    throw InputError(fmt::format("both {} and {} may be the time; name one with --time-column",
                                 found[0], found[1]));
  }
  return !found.empty();
}

std::size_t distinct_in(const std::vector<Names>& rows, std::size_t place) {
  std::set<std::string_view> cells;
  for (const Names& row : rows) cells.insert(row[place]);
  return cells.size();
}

/// Sorts the columns besides the time into labels, remarks and those that may hold readings.
void take_column(TraceLayout& layout, std::size_t place, const std::vector<Names>& rows,
                 const TableReader& table, const TraceOptions& options) {
  const std::string& name = layout.names[place];
  PowerColumn column{place, name, unit_in_name(name)};
  std::size_t words = 0;
  for (const Names& row : rows) {
    auto [number, unit] = split_unit(row[place]);
    if (layout.unit && is_value(number)) unit = parse_meter_unit(row[*layout.unit]);
    if (!column.unit) column.unit = unit;
    const double scale = unit.value_or(column.unit.value_or(MeterUnit{})).scale;
    column.sample.push_back(table.number(number) * scale);
    words += is_value(replaced(number, " ", "")) || is_absent(number) ? 0 : 1;
  }
  const bool is_text = !column.unit && 2 * words > rows.size();
  const auto names_it = [&](const std::string& pattern) { return name_matches(pattern, name); };
  // A number that labels meters is all that its column's name speaks of, as in "GPU index".
  const auto is_label_word = [](auto& word) { return name_has_word(word, device_words); };
  const bool counts_rows =
      distinct_in(rows, place) == rows.size() && distinct_in(rows, layout.time) == rows.size();
  const bool is_number = !column.unit && !counts_rows &&
                         name.find_first_of("0123456789") == name.npos &&
                         std::ranges::all_of(split(replaced(name, "_", " "), ' '), is_label_word) &&
                         std::ranges::none_of(options.columns, names_it);
  if (std::ranges::any_of(options.meter_columns, names_it)) {
    layout.labels.emplace_back(place, false);
  } else if (options.meter_columns.empty() &&
             (is_number ||
              (is_text && (is_label_word(name) || name_has_word(name, series_words))))) {
    layout.labels.emplace_back(place, is_text && !is_label_word(name));
  } else if (is_text) {
    layout.remarks.push_back(place);
  } else {
    layout.readings.push_back(std::move(column));
  }
}

}  // namespace

TraceLayout find_layout(const TableReader& table, const TraceOptions& options, Names& notes) {
  const std::vector<Names> rows = table.sample();
  if (rows.empty()) throw InputError("no row has a reading, or the file is empty");
  TraceLayout layout{.names = table.names()};
  layout.names.resize(rows[0].size());
  for (std::size_t i = 0; i < layout.names.size(); ++i) {
    // SPEC's PTDaemon has no header, and writes its name before each value.
    if (table.names().empty() && i > 0 && rows[0][0] == "Time" && !is_value(rows[0][i - 1]))
      layout.names[i] = rows[0][i - 1];
    if (layout.names[i].empty()) layout.names[i] = fmt::format("column {}", i + 1);
    if (name_matches("unit", layout.names[i])) layout.unit = i;
  }
  const auto has_time = [&](const Names& row) {
    return find_time(layout, row, options.time_column);
  };
  if (std::ranges::none_of(rows, has_time)) {
    throw InputError(
        fmt::format("no row has a time{}. Write times as in 2024-01-31 10:00:00, or as Unix time",
                    options.time_column ? " under '" + *options.time_column + "'" : ""));
  }
  for (const auto& [words, scale] : elapsed_units) {
    if (name_has_word(layout.names[layout.time], words)) layout.elapsed_scale = scale;
  }
  for (std::size_t i = 0; i < layout.names.size(); ++i) {
    if (i != layout.time && i != layout.time + (layout.is_time_split ? 1 : 0))
      take_column(layout, i, rows, table, options);
  }
  if (layout.labels.size() < options.meter_columns.size())
    throw InputError("--meter-column names none of the columns " + some_names(layout.names));
  layout.readings = choose_columns(layout.readings, options.columns, options.unit, notes);
  return layout;
}

}  // namespace perwatt
