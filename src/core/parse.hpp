#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/file.hpp"
#include "core/units.hpp"

namespace perwatt {

/// These accept the whole text or nothing, apart from surrounding white space.
[[nodiscard]] std::optional<std::int64_t> parse_integer(std::string_view text);
[[nodiscard]] std::optional<double> parse_number(std::string_view text);

/// The number before `unit`, which may be in any case.
[[nodiscard]] std::optional<double> number_before(std::string_view text, std::string_view unit);

/// Reads "2.1GHz" or "800 mhz". A number without a unit is ambiguous, and is not accepted.
[[nodiscard]] std::optional<Hertz> parse_frequency(std::string_view text);

/// Reads "40GB" or "512 MiB" as a number of bytes.
[[nodiscard]] std::optional<double> parse_bytes(std::string_view text);

/// Reads "5%" as 0.05. The percent sign is required, since "0.5" could be a share or a percentage.
[[nodiscard]] std::optional<double> parse_percentage(std::string_view text);

/// The rest of the line that starts with `key`, in a file of such lines.
[[nodiscard]] std::optional<std::string> read_field(const Path& path, std::string_view key);

/// The one integer that a file holds, as sysfs files do.
[[nodiscard]] std::optional<std::int64_t> read_integer(const Path& path);

}  // namespace perwatt
