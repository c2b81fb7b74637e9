#include <fmt/format.h>

#include "backends/backend.hpp"
#include "backends/cpu/fma_peak.hpp"
#include "core/cpu_set.hpp"
#include "core/registry.hpp"

namespace perwatt {
namespace {

Probe<std::string> probe_cpu() {
  return fmt::format("CPUs {} with {} kernels", format_cpu_set(affinity_mask()),
                     cpu::simd_target());
}

const Registration<Backend> registration{{.name = "cpu", .probe = probe_cpu}};

}  // namespace
}  // namespace perwatt
