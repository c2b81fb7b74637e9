#pragma once

#include <string>

#include "backends/cpu/thread_pool.hpp"
#include "backends/mpi/group.hpp"

namespace perwatt::cpu {

/// Returns the instruction set that the kernels use on this CPU, such as "AVX2".
[[nodiscard]] std::string simd_target();

/// Returns the Gflop/s of FP64 multiply-adds on registers, for the pools of all `ranks` together.
/// It is the best of 12 short bursts, which take about 0.1 s in all.
[[nodiscard]] double measure_fma_peak(ThreadPool& pool, const Group& ranks = Group{});

}  // namespace perwatt::cpu
