#pragma once

#include <functional>

#include "core/index.hpp"
#include "core/memory.hpp"

namespace perwatt::linpack {

/// A size that takes some seconds on `cpus` CPUs, within half of the memory limit. It depends on
/// neither timing nor the threads in use, so that the trials of a tuning do equal work.
[[nodiscard]] Index default_size(int cpus, const MemoryBudget& memory);

/// Throws InputError, naming the largest size that fits, if `bytes_needed(n)` does not.
void require_memory(Index n, const std::function<double(Index)>& bytes_needed,
                    const MemoryBudget& memory);

}  // namespace perwatt::linpack
