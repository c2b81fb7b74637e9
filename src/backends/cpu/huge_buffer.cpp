#include "backends/cpu/huge_buffer.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstring>

#include "backends/device_memory.hpp"
#include "core/file.hpp"
#include "perwatt/errors.hpp"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace perwatt::cpu {

std::shared_ptr<std::byte> allocate_huge(Index bytes) {
  const std::size_t mapped = round_up(bytes, huge_page_bytes) + huge_page_bytes;
  void* mapping =
      ::mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    throw Error(fmt::format("Cannot allocate {} MB: {}.", mapped / 1'000'000, error_text(errno)));
  ::madvise(mapping, mapped, MADV_HUGEPAGE);
  void* aligned = mapping;
  std::size_t room = mapped;
  std::align(huge_page_bytes, mapped - huge_page_bytes, aligned, room);
  // The sanitizer knows nothing of mappings, and would miss an overrun into the slack.
  ASAN_POISON_MEMORY_REGION(mapping, mapped);
  ASAN_UNPOISON_MEMORY_REGION(aligned, bytes);
  return {static_cast<std::byte*>(aligned), [mapping, mapped](std::byte* /*start*/) {
            ASAN_UNPOISON_MEMORY_REGION(mapping, mapped);
            ::munmap(mapping, mapped);
          }};
}

class HostMemory final : public DeviceMemory {
 public:
  explicit HostMemory(double free_bytes) : free_(static_cast<Index>(std::min(free_bytes, 1e18))) {}

  [[nodiscard]] bool is_gpu() const override { return false; }
  Index free_bytes() override { return free_; }
  Index total_bytes() override { return free_; }
  std::shared_ptr<std::byte> allocate(Index bytes) override { return allocate_huge(bytes); }
  std::shared_ptr<std::byte> allocate_pinned(Index bytes) override { return allocate(bytes); }
  void upload(void* to, const void* from, Index bytes) override { std::memcpy(to, from, bytes); }
  void download(void* to, const void* from, Index bytes) override { upload(to, from, bytes); }
  void copy(void* to, const void* from, CopyExtent extent, void* /*stream*/) override {
    for (Index i = 0; i < extent.count && to != from; ++i)
      upload(static_cast<std::byte*>(to) + i * extent.to_pitch,
             static_cast<const std::byte*>(from) + i * extent.from_pitch, extent.bytes);
  }
  void wait(void* /*stream*/) override {}

 private:
  Index free_;
};

}  // namespace perwatt::cpu

std::shared_ptr<perwatt::DeviceMemory> perwatt::host_memory(double free_bytes) {
  return std::make_shared<cpu::HostMemory>(free_bytes);
}
