#pragma once

#include <memory>

#include "backends/module.hpp"
#include "core/index.hpp"

namespace perwatt {

/// Describes a copy of `count` runs of `bytes` each, whose starts are a pitch apart on each side.
struct CopyExtent {
  Index bytes = 0;
  Index count = 1;
  Index to_pitch = 0;
  Index from_pitch = 0;
};

/// The memory in which a workload computes: a GPU's, or the host's own. A module derives from it to
/// add its kernels. Any thread may call it, and then has that GPU as its current one.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  [[nodiscard]] virtual bool is_gpu() const = 0;
  [[nodiscard]] virtual Index free_bytes() = 0;
  [[nodiscard]] virtual Index total_bytes() = 0;
  [[nodiscard]] virtual std::shared_ptr<std::byte> allocate(Index bytes) = 0;
  /// Allocates host memory that `copy` and the device's kernels can reach.
  [[nodiscard]] virtual std::shared_ptr<std::byte> allocate_pinned(Index bytes) = 0;

  /// These two take any host memory, and have finished when they return.
  virtual void upload(void* to, const void* from, Index bytes) = 0;
  virtual void download(void* to, const void* from, Index bytes) = 0;
  /// Queues a copy between any two allocations. It is sure to be complete only after `wait`.
  virtual void copy(void* to, const void* from, CopyExtent extent, void* stream = nullptr) = 0;
  virtual void wait(void* stream = nullptr) = 0;
};

enum class MemoryKind { device, pinned };

/// An allocation, seen as an array of values.
template <class Value>
class DeviceArray {
 public:
  DeviceArray() = default;
  DeviceArray(DeviceMemory& memory, Index count, MemoryKind kind = MemoryKind::device) {
    const Index bytes = count * Index{sizeof(Value)};
    bytes_ = kind == MemoryKind::device ? memory.allocate(bytes) : memory.allocate_pinned(bytes);
  }

  [[nodiscard]] Value* data() const { return reinterpret_cast<Value*>(bytes_.get()); }

 private:
  std::shared_ptr<std::byte> bytes_;
};

/// Returns the CPU's memory, on huge pages. `free_bytes` is what this process may take of it.
[[nodiscard]] std::shared_ptr<DeviceMemory> host_memory(double free_bytes = 0);

/// A module that keeps no state of its own, so that one process can use several GPUs.
template <class Kernels>
class PerDeviceModule : public DeviceModule {
 public:
  [[nodiscard]] virtual std::unique_ptr<Kernels> on(const Device& device) = 0;
};

}  // namespace perwatt
