// HPL's pseudo-random entries, for the host and for GPUs.
#pragma once

#include <cstdint>

#include "backends/device_function.hpp"
#include "core/index.hpp"

namespace perwatt::linpack {

/// Advances HPL's generator by some steps at once: s → multiplier · s + increment, modulo 2⁶⁴. The
/// sequence runs down the columns.
struct Jump {
  std::uint64_t multiplier = 6364136223846793005U;
  std::uint64_t increment = 1;

  [[nodiscard]] static PERWATT_DEVICE Jump by(Index steps) {
    Jump total{1, 0};
    for (Jump power; steps > 0; steps /= 2, power = power.then(power)) {
      if (steps % 2 == 1) total = total.then(power);
    }
    return total;
  }

  [[nodiscard]] PERWATT_DEVICE std::uint64_t apply(std::uint64_t state) const {
    return multiplier * state + increment;
  }
  [[nodiscard]] PERWATT_DEVICE Jump then(Jump next) const {
    return {next.multiplier * multiplier, next.apply(increment)};
  }
};

/// Returns the generator's state for entry (i, j) of an n × (n + 1) matrix.
PERWATT_DEVICE std::uint64_t state_at(Index n, Index i, Index j) {
  return Jump::by(j * n + i + 1).apply(100);
}

/// Returns 0.5 − state / 2⁶⁴. Converting the halves is exact, and avoids the unpredictable branch
/// of an unsigned conversion.
PERWATT_DEVICE double entry_of(std::uint64_t state) {
  const auto high = static_cast<double>(static_cast<std::uint32_t>(state >> 32));
  const auto low = static_cast<double>(static_cast<std::uint32_t>(state));
  return 0.5 - (high * 0x1p32 + low) * 0x1p-64;
}

}  // namespace perwatt::linpack
