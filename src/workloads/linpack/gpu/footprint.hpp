#pragma once

#include "workloads/linpack/grid.hpp"

namespace perwatt::linpack {

/// Threads that feed the GPU: enough that one always has a kernel waiting behind those that run.
constexpr int resident_workers = 4;
constexpr int streaming_workers = 3;

/// Of a product that is streamed, the rows that are uploaded, updated and downloaded as one.
[[nodiscard]] constexpr Index streamed_rows(Grid grid) { return 2 * grid.block; }

/// Where one rank's share lies.
struct Footprint {
  /// The block columns before this one are in pinned host memory, and the others on the GPU. The
  /// first ones are finished first, so the left half takes only 31% of the work.
  Index first_resident = 0;
  Index resident_bytes = 0;
  Index streamed_bytes = 0;
  /// With all buffers.
  Index device_bytes = 0;
  Index host_bytes = 0;

  [[nodiscard]] bool streams() const { return streamed_bytes > 0; }
};

/// As much as fits both in `room` on the device, and with the matrix alone in `resident_limit`.
/// If not even the buffers fit, `device_bytes` is above `room`.
[[nodiscard]] Footprint plan_footprint(Grid grid, Index room, Index resident_limit,
                                       int cpu_threads);

}  // namespace perwatt::linpack
