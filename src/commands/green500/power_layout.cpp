#include "commands/green500/power_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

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
    "host hostname node nodename server instance index idx id uuid serial gpu card pdu outlet "
    "rack cabinet chassis psu socket pci bus ip address number";
constexpr std::string_view series_words = "series sensor metric meter channel field device";
constexpr std::string_view quantity_words =
    "temp temperature volts voltage current amps utilization util humidity fan frequency seconds";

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
    if (wanted && !matches_any({*wanted}, name)) continue;
    const bool is_split = i + 1 < cells.size() && cells[i + 1].find(':') != std::string::npos &&
                          clock_of(cells[i] + " " + cells[i + 1]);
    const auto clock = clock_of(is_split ? cells[i] + " " + cells[i + 1] : cells[i]);
    if (!clock || cells[i].empty()) continue;
    int rank = clock == Clock::utc ? 1 : 0;
    if (wanted || name_has_word(name, time_words)) rank += 2;
    if (unit_in_name(name)) rank = 0;
    if (is_split || !parse_number(replaced(cells[i], ",", "."))) rank = 4;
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

/// Returns nothing for a column of text.
std::optional<PowerColumn> numbers_in(std::size_t place, const std::vector<Names>& rows,
                                      const TraceLayout& layout, const TableReader& table) {
  PowerColumn column{place, layout.names[place], unit_in_name(layout.names[place])};
  std::size_t words = 0;
  for (const Names& row : rows) {
    auto [number, unit] = split_unit(row[place]);
    if (layout.unit && is_value(number)) unit = parse_meter_unit(row[*layout.unit]);
    if (!column.unit) column.unit = unit;
    column.sample.push_back(table.number(number) *
                            unit.value_or(column.unit.value_or(MeterUnit{})).scale);
    // An address such as node1:9100 looks like a time of day.
    const bool is_number = is_value(replaced(number, " ", "")) && number.find(':') == number.npos;
    words += is_number || is_absent(number) ? 0 : 1;
  }
  return column.unit || 2 * words <= rows.size() ? std::optional{column} : std::nullopt;
}

/// The name must speak of nothing else, as "GPU index" does and "job name" does not.
bool labels_meters(std::size_t place, const std::string& name, const std::vector<Names>& rows) {
  std::set<std::string> cells;
  for (const Names& row : rows) cells.insert(row[place]);
  if (matches_any({"id", "index", "number"}, name)) return cells.size() < rows.size();
  // A supply's phases, and not a program's.
  if (matches_any({"phase"}, name)) return cells.contains("L1") || cells.contains("A");
  // A bare name may be a GPU's model, or a remark.
  if (matches_any({"name", "label"}, name))
    return !number_in_name(rows[0][place]).empty() &&
           are_numbered_alike({cells.begin(), cells.end()});
  const std::string known = fmt::format("{} {} name label", device_words, series_words);
  return name.find_first_of("0123456789") == std::string::npos && !words_of(name).empty() &&
         std::ranges::all_of(words_of(name),
                             [&](auto& word) { return name_has_word(word, known); });
}

bool is_measured(const PowerColumn& column) {
  return column.unit || column.name.find_first_of("[(") != std::string::npos ||
         name_has_word(column.name, quantity_words);
}

/// Sorts the columns besides the time into readings, labels and those that are not read.
void sort_columns(TraceLayout& layout, const std::vector<Names>& rows, const TableReader& table,
                  const TraceOptions& options, Names& notes) {
  std::vector<PowerColumn> numeric;
  std::vector<std::size_t> others;
  const auto add_label = [&](std::size_t i) {
    const std::string& name = layout.names[i];
    layout.labels.emplace_back(
        i, name_has_word(name, series_words) || matches_any({"name", "label"}, name));
  };
  for (std::size_t i = 0; i < layout.names.size(); ++i) {
    if (i == layout.time || (layout.is_time_split && i == layout.time + 1)) continue;
    if (matches_any(options.meter_columns, layout.names[i])) {
      add_label(i);
      continue;
    }
    others.push_back(i);
    if (auto column = numbers_in(i, rows, layout, table)) numeric.push_back(std::move(*column));
  }
  if (layout.labels.size() < options.meter_columns.size())
    throw InputError("--meter-column names none of the columns " + some_names(layout.names));
  layout.readings = choose_columns(numeric, options.columns, options.unit, notes);
  Names left_out;
  for (const std::size_t i : others) {
    const auto column = std::ranges::find(numeric, i, &PowerColumn::place);
    const bool is_text = column == numeric.end();
    const std::string& name = layout.names[i];
    if (has_place(layout.readings, i)) continue;
    if (options.meter_columns.empty() && labels_meters(i, name, rows)) {
      add_label(i);
      continue;
    }
    if (is_text || !is_measured(*column)) layout.unread.emplace_back(i, is_text);
    if (!is_text && options.columns.empty() && has_numbers(*column) && !column->unit)
      left_out.push_back(name);
  }
  if (!left_out.empty())
    notes.push_back("Left out, for want of a unit of power: " + some_names(left_out) + ".");
}

}  // namespace

void UnreadColumn::watch(const TableReader& table, bool is_first_time) {
  const std::string_view cell = table[place_];
  if (rows_ == 0) first_ = cell;
  if (cell != first_) {
    differs_at_one_time_ = differs_at_one_time_ || (is_text_ && is_first_time);
  } else if (rows_ > 0) {
    const long period = rows_ - std::exchange(last_return_, rows_);
    ++returns_;
    steady_returns_ += period == std::exchange(period_, period);
  }
  changes_ += cell != previous_;
  previous_ = cell;
  ++rows_;
}

bool UnreadColumn::tells_rows_apart() const {
  // A number may be a measurement, whose noise comes back too, but not steadily.
  const bool is_steady = steady_returns_ >= 2 && 2 * steady_returns_ >= returns_;
  const bool takes_turns = 4 * changes_ >= 3 * rows_ && (is_text_ ? returns_ >= 2 : is_steady);
  return differs_at_one_time_ || takes_turns;
}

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
    const auto has_unit = [i](const Names& row) { return parse_meter_unit(row[i]).has_value(); };
    if (matches_any({"unit", "units"}, layout.names[i]) && std::ranges::any_of(rows, has_unit))
      layout.unit = i;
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
  sort_columns(layout, rows, table, options, notes);
  return layout;
}

}  // namespace perwatt
