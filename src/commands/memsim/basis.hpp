#pragma once

#include "report/section.hpp"

namespace perwatt::report {

/// What every figure of `memsim` rests on.
inline Basis memory_model() {
  return {"simulated", "The figures come from a model of the memory, not from hardware."};
}

}  // namespace perwatt::report
