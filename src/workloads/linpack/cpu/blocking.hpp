#pragma once

#include <cstddef>

#include "backends/cpu/topology.hpp"
#include "workloads/linpack/cpu/simd_kernels.hpp"

namespace perwatt::linpack {

/// Block sizes are multiples of this, so that no kernel meets a partial tile.
[[nodiscard]] Index block_granule(const SimdKernels& simd);

/// `requested` in whole granules or, if it is 0, the size for these caches and threads.
[[nodiscard]] Index choose_block_size(Index n, std::size_t requested, int threads,
                                      const cpu::Caches& caches);

/// Runs a product of any size in pieces that suit the caches.
void subtract_in_pieces(const Product& product, const SimdKernels& simd, const cpu::Caches& caches);

}  // namespace perwatt::linpack
