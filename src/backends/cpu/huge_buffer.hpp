#pragma once

#include <cstddef>
#include <memory>

#include "core/index.hpp"

namespace perwatt::cpu {

constexpr Index huge_page_bytes = Index{2} << 20;

/// Allocates zeroed memory, on transparent huge pages where the kernel grants them. Each page lands
/// on the NUMA node of the thread that first writes to it.
[[nodiscard]] std::shared_ptr<std::byte> allocate_huge(Index bytes);

template <class Value>
class HugeBuffer {
 public:
  explicit HugeBuffer(Index count) : memory_(allocate_huge(count * Index{sizeof(Value)})) {}

  [[nodiscard]] Value* data() const { return reinterpret_cast<Value*>(memory_.get()); }

 private:
  std::shared_ptr<std::byte> memory_;
};

}  // namespace perwatt::cpu
