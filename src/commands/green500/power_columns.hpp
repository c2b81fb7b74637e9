#pragma once

#include "core/csv.hpp"

namespace perwatt {

struct MeterUnit {
  std::string_view symbol;
  /// In watts or joules.
  double scale = 1;
  bool is_energy = false;
};

/// Ignores upper and lower case, except where only that tells mW from MW.
[[nodiscard]] std::optional<MeterUnit> parse_meter_unit(std::string_view text);

/// The cell's number and, as in "250.3 W", its unit.
[[nodiscard]] std::pair<std::string_view, std::optional<MeterUnit>> split_unit(
    std::string_view cell);

/// From a name such as "Power (kW)" or "node1_j".
[[nodiscard]] std::optional<MeterUnit> unit_in_name(std::string_view name);

/// The numbers and letters that tell a meter from others of its kind.
[[nodiscard]] std::string number_in_name(std::string_view name);
/// Whether the name has no such number, or is like outlet 0 or phase L123, which may be totals.
[[nodiscard]] bool may_name_a_whole(std::string_view name);
/// Whether the name has one of the `words`, which spaces part, in any case and with any number.
[[nodiscard]] bool name_has_word(std::string_view name, std::string_view words);
/// Whether the name is a pattern, with or without a unit in brackets, or fits one as in the shell.
[[nodiscard]] bool matches_any(const Names& patterns, const std::string& name);
/// Whether the names differ only by numbers or the letters A to H, as meters of one kind do.
[[nodiscard]] bool are_numbered_alike(const Names& names);
/// A list for a message, with those that are alike as one entry.
[[nodiscard]] std::string some_names(const Names& names);

constexpr std::string_view total_words = "total totals subtotal sum all system overall";

struct PowerColumn {
  std::size_t place = 0;
  std::string name;
  std::optional<MeterUnit> unit;
  /// The first rows' values, in watts or joules if there is a unit. NaN stands for no reading.
  std::vector<double> sample;
};

[[nodiscard]] bool has_numbers(const PowerColumn& column);
[[nodiscard]] bool has_place(const std::vector<PowerColumn>& columns, std::size_t place);

/// The columns to add up: those that match the user's `patterns`, or else those that are plainly
/// one quantity on different meters, or their total. `unit` serves those that name none.
/// Throws InputError, without the file's name, where that would take a guess.
[[nodiscard]] std::vector<PowerColumn> choose_columns(const std::vector<PowerColumn>& all,
                                                      const Names& patterns,
                                                      std::optional<MeterUnit> unit, Names& notes);

}  // namespace perwatt
