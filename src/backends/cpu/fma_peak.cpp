#include "backends/cpu/fma_peak.hpp"

#include <algorithm>
#include <utility>

#include "backends/limits.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/fma_peak.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/registers-inl.h"

HWY_BEFORE_NAMESPACE();
namespace perwatt::cpu::HWY_NAMESPACE {

template <Index... chain>
HWY_INLINE double run_chains(Index rounds, double factor, Register<double, chain>... values) {
  const auto scale = hn::Set(Tag<double>{}, factor);
  for (Index round = 0; round < rounds; ++round) ((values = hn::MulAdd(values, scale, scale)), ...);
  return (hn::GetLane(hn::SumOfLanes(Tag<double>{}, values)) + ...);
}

template <Index... chain>
HWY_INLINE double start_chains(Index rounds, double factor,
                               std::integer_sequence<Index, chain...> /*chains*/) {
  return run_chains<chain...>(rounds, factor, hn::Iota(Tag<double>{}, factor + chain)...);
}

/// Returns the flops done. Volatile ends keep the compiler from working the answer out.
double run_rounds(Index rounds) {
  constexpr Index chains = vector_registers * 3 / 4;  // More than latency × pipes on any CPU.
  volatile double opaque = 0.5;
  opaque = start_chains(rounds, opaque, std::make_integer_sequence<Index, chains>{});
  return 2.0 * static_cast<double>(rounds * chains * lanes<double>());
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace perwatt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace perwatt::cpu {

HWY_EXPORT(run_rounds);
HWY_EXPORT(target_name);

std::string simd_target() {
  const std::string name = HWY_DYNAMIC_DISPATCH(target_name)();
  return name.starts_with("AVX3") ? "AVX-512" + name.substr(4) : name;
}

// Threads steal pieces of work from each other, so that slow cores do not hold back fast ones.
double measure_fma_peak(ThreadPool& pool, const Group& ranks) {
  constexpr Index rounds = 40'000;
  const Index pieces = Index{100} * std::min(pool.size(), pool.placement().cpus);
  const double flops = HWY_DYNAMIC_DISPATCH(run_rounds)(rounds) * static_cast<double>(pieces);
  const auto burst = [&] {
    pool.parallel_for(pieces, [](Index, int) { HWY_DYNAMIC_DISPATCH(run_rounds)(rounds); });
    return flops;
  };
  return within_cpu_quota(std::ranges::max(burst_rates(12, ranks, burst)), ranks, burst) / 1e9;
}

}  // namespace perwatt::cpu
#endif
