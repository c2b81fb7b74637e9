#include "backends/cpu/huge_buffer.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cerrno>
#include <memory>

#include "core/file.hpp"
#include "perwatt/errors.hpp"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace perwatt::cpu {

HugeBuffer::HugeBuffer(Index doubles)
    : mapped_bytes_(round_up(doubles * Index{sizeof(double)}, page_bytes) + page_bytes),
      mapping_(::mmap(nullptr, mapped_bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                      -1, 0)) {
  if (mapping_ == MAP_FAILED) {
    throw Error(
        fmt::format("Cannot allocate {} MB: {}.", mapped_bytes_ / 1'000'000, error_text(errno)));
  }
  ::madvise(mapping_, mapped_bytes_, MADV_HUGEPAGE);
  void* aligned = mapping_;
  std::size_t room = mapped_bytes_;
  data_ = static_cast<double*>(std::align(page_bytes, mapped_bytes_ - page_bytes, aligned, room));
  // The sanitizer knows nothing of mappings, and would miss an overrun into the slack.
  ASAN_POISON_MEMORY_REGION(mapping_, mapped_bytes_);
  ASAN_UNPOISON_MEMORY_REGION(data_, doubles * sizeof(double));
}

HugeBuffer::~HugeBuffer() {
  ASAN_UNPOISON_MEMORY_REGION(mapping_, mapped_bytes_);
  ::munmap(mapping_, mapped_bytes_);
}

}  // namespace perwatt::cpu
