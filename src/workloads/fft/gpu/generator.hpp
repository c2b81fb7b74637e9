#pragma once

#include <string>
#include <vector>

#include "workloads/fft/pass.hpp"

namespace perwatt::fft {

/// Returns the shapes that fit in `shared_bytes`, with the most promising first.
[[nodiscard]] std::vector<Shape> gpu_shapes(const Pass& pass, bool is_fp32, Index shared_bytes);

struct Launch {
  Index blocks = 0;
  int threads = 0;
  Index shared_bytes = 0;
};

[[nodiscard]] Launch launch_of(const Pass& pass, bool is_fp32);
[[nodiscard]] std::string source_of(const Pass& pass, bool is_fp32);
/// Returns the bytes of the complex numbers that its kernel looks up.
[[nodiscard]] std::string tables_of(const Pass& pass, bool is_fp32);

}  // namespace perwatt::fft
