#pragma once

#include <cstddef>

#include "core/index.hpp"

namespace perwatt::cpu {

/// Zeroed doubles on transparent huge pages, where the kernel grants them. Each page lands on the
/// NUMA node of the thread that first writes to it.
class HugeBuffer {
 public:
  static constexpr Index page_bytes = Index{2} << 20;

  explicit HugeBuffer(Index doubles);
  HugeBuffer(const HugeBuffer&) = delete;
  HugeBuffer& operator=(const HugeBuffer&) = delete;
  ~HugeBuffer();

  [[nodiscard]] double* data() const { return data_; }

 private:
  std::size_t mapped_bytes_;
  void* mapping_;
  double* data_ = nullptr;
};

}  // namespace perwatt::cpu
