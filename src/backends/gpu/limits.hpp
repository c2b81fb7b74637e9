#pragma once

#include "backends/device_memory.hpp"

namespace perwatt {

/// The probes' kernels, which run in the default stream.
class GpuLimits : public DeviceMemory {
 public:
  [[nodiscard]] virtual Index cache_bytes() = 0;
  /// `bytes` is a multiple of 16 KiB.
  virtual void read(std::byte* memory, Index bytes) = 0;
  /// Returns the flops that it will do. It may write a double to `sink`.
  virtual double multiply_add(std::byte* sink) = 0;
};

}  // namespace perwatt
