#include "commands/green500/power_columns.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <map>
#include <set>

#include "core/parse.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

using Columns = std::vector<PowerColumn>;

constexpr MeterUnit units[] = {{"W", 1, false},      {"kW", 1e3, false},  {"MW", 1e6, false},
                               {"mW", 1e-3, false},  {"uW", 1e-6, false}, {"J", 1, true},
                               {"kJ", 1e3, true},    {"MJ", 1e6, true},   {"mJ", 1e-3, true},
                               {"uJ", 1e-6, true},   {"Wh", 3.6e3, true}, {"kWh", 3.6e6, true},
                               {"MWh", 3.6e9, true}, {"mWh", 3.6, true}};
constexpr std::pair<const char*, const char*> unit_words[] = {
    {"kilo", "k"}, {"mega", "M"},   {"milli", "m"}, {"micro", "u"}, {"watts", "W"},
    {"watt", "W"}, {"joules", "J"}, {"joule", "J"}, {"hours", "h"}, {"hour", "h"}};
constexpr std::string_view reading_words = "power pwr energy w mw value consumedenergy";

/// A name's lower-case words without its unit, apart from the numbers and letters that tell one
/// meter from another. The 5 of "5min" is no such number.
std::pair<Names, std::string> stem_and_label(std::string_view name) {
  std::pair<Names, std::string> parts;
  for (const std::string& spelled : words_of(name)) {
    if (parse_meter_unit(spelled) || lower_case(spelled).starts_with("hour")) continue;
    const std::string word = lower_case(spelled);
    const bool is_span =
        std::ranges::any_of(std::array{"s", "ms", "sec", "m", "min", "h"},
                            [&](auto unit) { return number_before(word, unit).has_value(); });
    std::string stem;
    for (const char c : word) {
      const bool is_label =
          (c >= '0' && c <= '9' && !is_span) || (word.size() == 1 && c >= 'a' && c <= 'h');
      std::string& part = is_label ? parts.second : stem;
      part += c;
    }
    if (stem != word) parts.second += ' ';
    if (!stem.empty()) parts.first.push_back(stem);
  }
  return parts;
}

bool is_likely_reading(const PowerColumn& column) {
  if (column.unit) return true;
  return has_numbers(column) && column.name.find('%') == std::string::npos &&
         (name_has_word(column.name, reading_words) || name_has_word(column.name, total_words)) &&
         !name_has_word(column.name, "factor percent pct current mib");
}

template <class Predicate>
Columns those(const Columns& columns, Predicate predicate) {
  Columns found;
  std::ranges::copy_if(columns, std::back_inserter(found), predicate);
  return found;
}

Names names_of(const Columns& columns) {
  Names names(columns.size());
  std::ranges::transform(columns, names.begin(), &PowerColumn::name);
  return names;
}

[[noreturn]] void ask(const std::string& doubt, Columns columns) {
  std::stable_partition(columns.begin(), columns.end(), is_likely_reading);
  throw InputError(fmt::format("{}. Name the columns to add up with --column; there are {}", doubt,
                               some_names(names_of(columns))));
}

Columns matching(const Columns& all, const Names& patterns) {
  const auto fits = [](const Names& some, const PowerColumn& column) {
    return matches_any(some, column.name) ||
           std::ranges::count(some, fmt::format("column {}", column.place + 1)) > 0;
  };
  for (const std::string& pattern : patterns) {
    if (std::ranges::none_of(all, [&](const auto& column) { return fits({pattern}, column); }))
      ask(fmt::format("no column of readings matches '{}'", pattern), all);
  }
  return those(all, [&](const PowerColumn& column) { return fits(patterns, column); });
}

bool is_unnamed(const PowerColumn& column) {
  return name_has_word(column.name, "column col field");
}

/// Picks the columns that have a unit, and any that may be readings without one. A dead meter's
/// column is empty, and counts if it is named like the others.
Columns candidates(const Columns& all) {
  Columns likely = those(all, is_likely_reading);
  if (likely.empty()) likely = those(all, has_numbers);
  if (likely.empty())
    throw InputError("no column has readings, as plain numbers without thousands separators");
  std::set<Names> stems;
  for (const PowerColumn& column : likely) stems.insert(stem_and_label(column.name).first);
  return those(all, [&](const PowerColumn& column) {
    const auto [stem, label] = stem_and_label(column.name);
    return has_place(likely, column.place) ||
           (!label.empty() && stems.contains(stem) && !is_unnamed(column));
  });
}

/// Whether the column is within 1% of the sum of the others in every row.
bool is_total_of(const PowerColumn& total, const Columns& columns) {
  for (std::size_t row = 0; row < total.sample.size(); ++row) {
    double sum = 0;
    for (const PowerColumn& column : columns) sum += column.sample[row];
    // A row with NaN compares false.
    if (std::abs(sum - 2 * total.sample[row]) > 0.005 * sum) return false;
  }
  return std::ranges::all_of(columns, has_numbers);
}

void settle_units(Columns& columns, std::optional<MeterUnit> given) {
  const auto contradicts = [&](const auto& column) {
    return given && column.unit && column.unit->symbol != given->symbol;
  };
  if (std::ranges::all_of(columns, contradicts)) {
    throw InputError(fmt::format("{} is in {}, and --unit says {}", columns[0].name,
                                 columns[0].unit->symbol, given->symbol));
  }
  for (PowerColumn& column : columns) {
    if (!column.unit) column.unit = given;
    if (column.unit.has_value() != columns[0].unit.has_value())
      ask("some columns name no unit, and may belong with the others; --unit gives theirs",
          columns);
    if (column.unit && column.unit->is_energy != columns[0].unit->is_energy)
      ask("it has both power and energy", columns);
  }
}

}  // namespace

std::string number_in_name(std::string_view name) {
  return std::string{trim(stem_and_label(name).second)};
}

bool may_name_a_whole(std::string_view name) {
  const std::string number = number_in_name(name);
  return number.find_first_not_of('0') == std::string::npos || number.ends_with("123");
}

bool has_numbers(const PowerColumn& column) {
  return !std::ranges::all_of(column.sample, [](double value) { return std::isnan(value); });
}

bool has_place(const Columns& columns, std::size_t place) {
  return std::ranges::count(columns, place, &PowerColumn::place) > 0;
}

std::optional<MeterUnit> parse_meter_unit(std::string_view text) {
  std::string symbol = replaced(replaced(trim(text), "µ", "u"), "μ", "u");
  if (symbol.size() > 3) {
    symbol = lower_case(symbol);
    for (const auto& [word, letter] : unit_words) symbol = replaced(symbol, word, letter);
  }
  const std::string lower = lower_case(symbol);
  for (const MeterUnit& unit : units) {
    if (lower.starts_with('m') ? symbol == unit.symbol : lower == lower_case(unit.symbol))
      return unit;
  }
  return std::nullopt;
}

std::pair<std::string_view, std::optional<MeterUnit>> split_unit(std::string_view cell) {
  if (cell.empty() || std::isdigit(static_cast<unsigned char>(cell.back())) != 0) return {cell, {}};
  const auto end = cell.find_last_of("0123456789") + 1;
  const auto unit = end > 0 ? parse_meter_unit(cell.substr(end)) : std::nullopt;
  return {unit ? trim(cell.substr(0, end)) : cell, unit};
}

std::optional<MeterUnit> unit_in_name(std::string_view name) {
  if (const auto bracket = name.find_last_of("(["); bracket != std::string_view::npos) {
    if (const auto unit = parse_meter_unit(join(words_of(name.substr(bracket)), ""))) return unit;
  }
  const auto words = words_of(name);
  for (std::size_t end = words.size(); end > 0; --end) {
    // The longest reading first, since "kilo watt hours" is one unit.
    for (std::size_t first = end - std::min<std::size_t>(end, 3); first < end; ++first) {
      std::string text;
      for (std::size_t i = first; i < end; ++i) text += words[i];
      // A letter further in is a label, as in "rack J 3".
      if (text.size() == 1 && end < words.size()) continue;
      const auto unit = parse_meter_unit(text);
      if (!unit && (lower_case(text) == "mw" || lower_case(text) == "mj")) return std::nullopt;
      if (!unit) continue;
      // In "rack K W", the K may be a label too.
      return end - first > 1 && words[first].size() == 1 ? std::nullopt : unit;
    }
  }
  return std::nullopt;
}

bool name_has_word(std::string_view name, std::string_view words) {
  Names own = words_of(lower_case(name));
  for (std::string& word : own) word.erase(word.find_last_not_of("0123456789") + 1);
  return std::ranges::find_first_of(own, split(words, ' ')) != own.end();
}

bool matches_any(const Names& patterns, const std::string& name) {
  const std::string bare = lower_case(trim(name.substr(0, name.find_last_of("(["))));
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return lower_case(pattern) == lower_case(name) || lower_case(pattern) == bare ||
           ::fnmatch(pattern.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
  });
}

bool are_numbered_alike(const Names& names) {
  const auto first = stem_and_label(names[0]);
  std::set<std::string> labels{""};
  return names.size() == 1 || std::ranges::all_of(names, [&](const std::string& name) {
           // With one more number, as in rapl:0:0 beside rapl:0, a meter is inside the other.
           const auto [stem, label] = stem_and_label(name);
           return stem == first.first && labels.insert(label).second &&
                  std::ranges::count(label, ' ') == std::ranges::count(first.second, ' ');
         });
}

std::string some_names(const Names& names) {
  constexpr std::size_t shown = 12;
  std::map<Names, Names> alike;
  for (const std::string& name : names) alike[stem_and_label(name).first].push_back(name);
  Names entries;
  for (const std::string& name : names) {
    const Names& group = alike[stem_and_label(name).first];
    if (group.size() <= 3) entries.push_back(name);
    if (group.size() > 3 && name == group[0])
      add_once(entries, fmt::format("{} and {} like it", name, group.size() - 1));
  }
  const char* more = entries.size() > shown ? ", ..." : "";
  entries.resize(std::min(entries.size(), shown));
  return printable(join(entries, ", ")) + more;
}

Columns choose_columns(const Columns& all, const Names& patterns, std::optional<MeterUnit> unit,
                       Names& notes) {
  Columns chosen = patterns.empty() ? candidates(all) : matching(all, patterns);
  settle_units(chosen, unit);
  const bool are_alike = are_numbered_alike(names_of(chosen));
  Columns totals = those(chosen, [&](const PowerColumn& column) {
    return (are_alike ? chosen.size() > 2 && may_name_a_whole(column.name)
                      : name_has_word(column.name, total_words)) &&
           is_total_of(column, chosen);
  });
  if (totals.size() == 1 && !are_alike) {
    notes.push_back(totals[0].name + " is the sum of the other columns, and is used alone.");
    return totals;
  }
  if (!patterns.empty()) return chosen;
  if (!are_alike || (chosen.size() > 1 && is_unnamed(chosen[0])))
    ask("the columns are not plainly one quantity on different meters", all);
  if (!totals.empty()) ask(totals[0].name + " may be the sum of the other columns", all);
  if (name_has_word(chosen[0].name,
                    "limit cap rated rating capacity min max peak apparent reactive"))
    ask(chosen[0].name + " may not be the power that is drawn", all);
  return chosen;
}

}  // namespace perwatt
