#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/file.hpp"
#include "results/json.hpp"
#include "results/machine.hpp"

namespace perwatt {

/// It rises when a key changes its meaning or goes. A new key does not change it.
constexpr int result_format = 1;

/// A whole result: the keys that every result starts with, and then those of `body`.
[[nodiscard]] Json document(std::string_view command, const Machine& machine, const Json& body);
[[nodiscard]] std::string document_text(const Json& document);
[[nodiscard]] Machine machine_of(const Json& document);

/// Parses a result file and hands it to `decode`. If the file is missing, damaged or of a newer
/// format, this throws an InputError that names it and the `kind` of file that was expected.
void read_result(const Path& file, std::string_view kind, const std::function<void(Json&)>& decode);

}  // namespace perwatt
