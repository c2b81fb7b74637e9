#pragma once

#include "cli/tune_output.hpp"

namespace perwatt::cli {

[[nodiscard]] ExitStatus tune_on_sweep(const Context& context, const TuneOptions& options);
[[nodiscard]] ExitStatus tune_on_machine(const Context& context, const TuneOptions& options);

}  // namespace perwatt::cli
