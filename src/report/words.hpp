#pragma once

#include <string>
#include <vector>

#include "core/text.hpp"
#include "report/field.hpp"

namespace perwatt::report {

// Figures as text. Each is empty for an absent number.

[[nodiscard]] std::string seconds(Number value);
[[nodiscard]] std::string joules(Number value);
[[nodiscard]] std::string watts(Number value);
[[nodiscard]] std::string plain(Number value, const std::string& unit = "");
/// Puts commas between the thousands.
[[nodiscard]] std::string whole(Number value);
/// Such as "1 node" or "3 nodes".
[[nodiscard]] std::string counted(const Field& count, std::string_view noun);
[[nodiscard]] std::string scientific(Number value);
[[nodiscard]] std::string percent(Number share);
[[nodiscard]] std::string change(Number ratio);

/// The quotient is absent unless both numbers are there, and `below` is above zero.
[[nodiscard]] Number quotient(Number above, Number below);
[[nodiscard]] Number scaled(Number value, double factor);
/// A ratio as a change in percent.
[[nodiscard]] Number percent_points(Number ratio);

/// The parts that are not empty, joined.
[[nodiscard]] std::string listed(std::vector<std::string> parts, const char* separator = ", ");
/// Puts `before` and `after` around a text, unless it is empty.
[[nodiscard]] std::string around(const char* before, const std::string& text,
                                 const char* after = "");
[[nodiscard]] std::string capitalised(std::string text);

/// The last part of a path.
[[nodiscard]] std::string file_name(const Field& path);
/// The command line, cut to suit a heading.
[[nodiscard]] std::string short_command(const Field& argv);
/// Such as "2 CPU packages; not fans", from `energy_covers` and `energy_omits`.
[[nodiscard]] std::string coverage(const Field& measurement);

/// From a name such as "cpu_clock_mhz": "CPU clock" and "MHz".
[[nodiscard]] std::pair<std::string, std::string> label_and_unit(const std::string& gauge);

/// Such as "41.20 ns/day, 8.583 ns per kWh", from `metric` and the keys beside it.
[[nodiscard]] std::string metric_text(const Field& measurement, const std::string& spread = "");
/// A time stamp of a result, such as "2027-01-31 10:00:00 UTC".
[[nodiscard]] std::string date_text(const Field& stamp);

}  // namespace perwatt::report
