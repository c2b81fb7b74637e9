#include "workloads/linpack/hpl_system.hpp"

#include <cstdint>
#include <vector>

namespace perwatt::linpack {
namespace {

/// s → multiplier · s + increment, modulo 2⁶⁴.
struct Step {
  std::uint64_t multiplier;
  std::uint64_t increment;

  [[nodiscard]] constexpr std::uint64_t apply(std::uint64_t state) const {
    return multiplier * state + increment;
  }
  [[nodiscard]] constexpr Step then(Step next) const {
    return {next.multiplier * multiplier, next.apply(increment)};
  }
};

constexpr Step one_step{6364136223846793005U, 1};
constexpr std::uint64_t seed = 100;

Step jump(Index steps) {
  Step total{1, 0};
  for (Step power = one_step; steps > 0; steps /= 2, power = power.then(power)) {
    if (steps % 2 == 1) total = total.then(power);
  }
  return total;
}

/// 0.5 − state / 2⁶⁴. Converting the halves is exact, and avoids the unpredictable branch of an
/// unsigned conversion.
double entry(std::uint64_t state) {
  const auto high = static_cast<double>(static_cast<std::uint32_t>(state >> 32));
  const auto low = static_cast<double>(static_cast<std::uint32_t>(state));
  return 0.5 - (high * 0x1p32 + low) * 0x1p-64;
}

}  // namespace

// The sequence runs down the columns, so each column keeps a state of its own.
void HplSystem::fill(Range rows, Range columns, double* out, Index stride) const {
  std::vector<std::uint64_t> states(columns.size());
  const Step next_column = jump(n_);
  std::uint64_t state = jump(columns.begin * n_ + rows.begin).apply(seed);
  for (auto& column_state : states) {
    column_state = state;
    state = next_column.apply(state);
  }
  for (Index i = 0; i < rows.size(); ++i) {
    for (Index j = 0; j < columns.size(); ++j) {
      states[j] = one_step.apply(states[j]);
      out[i * stride + j] = entry(states[j]);
    }
  }
}

double flop_count(Index n) {
  const auto size = static_cast<double>(n);
  return size * size * (2.0 / 3.0 * size + 1.5);
}

}  // namespace perwatt::linpack
