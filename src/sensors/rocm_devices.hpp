#pragma once

#include <vector>

#include "sensors/amd_gpus.hpp"

namespace perwatt::amdgpu {

/// Sets `is_visible` and `is_shared`, by numbering the devices as ROCm does for each of the job's
/// ranks. ROCm's devices are the partitions of the GPUs.
void mark_visible(const Host& host, std::vector<Gpu>& gpus);

}  // namespace perwatt::amdgpu
