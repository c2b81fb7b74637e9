#pragma once

#include <string>

#include "backends/cpu/team.hpp"

namespace perwatt::cpu {

/// The instruction set that the kernels use on this CPU, such as "AVX2".
[[nodiscard]] std::string simd_target();

/// Gflop/s of FP64 multiply-adds on registers alone, on the whole team at once: the best of a
/// fixed number of short bursts, about 0.1 s in all.
[[nodiscard]] double measure_fma_peak(Team& team);

}  // namespace perwatt::cpu
