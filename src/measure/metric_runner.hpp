#pragma once

#include <functional>
#include <memory>

#include "measure/runner.hpp"

namespace perwatt {

using MakeRunner = std::function<std::unique_ptr<Runner>(RunRequest)>;

/// A runner that takes the request's metric from each run of the one that `make` gives. A run that
/// ends well and yields no rate gets the exit status 1. Throws InputError for a bad pattern.
[[nodiscard]] std::unique_ptr<Runner> with_metric(RunRequest request, const MakeRunner& make);

}  // namespace perwatt
