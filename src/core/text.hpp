#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace perwatt {

[[nodiscard]] std::string_view trim(std::string_view text);

/// The trimmed pieces between separators, without the empty ones.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);

[[nodiscard]] std::string join(const std::vector<std::string>& pieces, std::string_view separator);

[[nodiscard]] std::string replaced(std::string_view text, std::string_view from,
                                   std::string_view to);

/// "1 node" or "3 nodes", for a noun whose plural adds an s.
template <std::integral Count>
[[nodiscard]] std::string count_of(Count count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

/// Changes ASCII letters only.
[[nodiscard]] std::string lower_case(std::string_view text);

/// Appends `text`, unless the list has it already.
void add_once(std::vector<std::string>& list, std::string text);

/// A command line that a POSIX shell reads back as exactly these words.
[[nodiscard]] std::string shell_words(const std::vector<std::string>& words);

/// A short, stable digest of any text, for names of files and sockets.
[[nodiscard]] std::uint64_t digest(std::string_view text);

/// Replaces control characters, so that the text cannot steer a terminal.
[[nodiscard]] std::string printable(std::string text);

/// The variable's value, unless it is unset or empty.
[[nodiscard]] std::optional<std::string> environment_variable(const char* name);

}  // namespace perwatt
