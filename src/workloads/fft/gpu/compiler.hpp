// All that the FFT asks of a GPU and its run-time compiler. A vendor's module fills it in.
#pragma once

#include <memory>
#include <string>

#include "backends/device_memory.hpp"

namespace perwatt::fft {

/// The function named `pass`, which takes an input, an output and tables.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual void launch(Index blocks, int threads, const void* in, void* out, const void* tables,
                      void* stream) const = 0;
};

class Compiler : public DeviceMemory {
 public:
  /// Names the GPU's generation and the compiler's version.
  [[nodiscard]] virtual std::string dialect() = 0;
  [[nodiscard]] virtual Index shared_bytes() = 0;
  [[nodiscard]] virtual std::string compile(const std::string& source) = 0;
  [[nodiscard]] virtual std::unique_ptr<Kernel> load(const std::string& binary,
                                                     Index shared_bytes) = 0;
};

}  // namespace perwatt::fft
