#include "workloads/linpack/sizing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "perwatt/errors.hpp"

namespace perwatt::linpack {
namespace {

/// Page tables, thread stacks, and what the rest of the job takes meanwhile.
constexpr double reserve = 1.01;

double matrix_bytes(Index n) { return 8 * std::pow(static_cast<double>(n), 2); }
Index size_filling(double bytes) { return static_cast<Index>(std::sqrt(bytes / 8)); }

}  // namespace

Index default_size(int cpus, const MemoryBudget& memory) {
  // Work grows as n³, so this keeps the work per CPU, and hence the time, about constant.
  const auto by_time = static_cast<Index>(8000 * std::cbrt(cpus));
  const Index n = std::min(by_time, size_filling(memory.limit / 2));
  return std::max(n - n % (n < 2000 ? 100 : 1000), Index{100});
}

void require_memory(Index n, const std::function<double(Index)>& bytes_needed,
                    const MemoryBudget& memory) {
  const auto fits = [&](Index size, double room) {
    return matrix_bytes(size) <= room && bytes_needed(size) * reserve <= room;
  };
  if (fits(n, memory.available)) return;
  // Free memory wavers, and the size that is named should still fit when the user tries it.
  Index largest = std::min(n, size_filling(memory.available));
  while (largest > 0 && !fits(largest, memory.available * 0.995)) --largest;
  throw InputError(fmt::format(
      "N = {} needs {:.4g} GB for the matrix and a little more to work in, but {} leaves {:.4g} "
      "GB. The largest N that fits is {}.",
      n, matrix_bytes(n) / 1e9, memory.bound_by, memory.available / 1e9, largest));
}

}  // namespace perwatt::linpack
