// Compiled once for each SIMD target, so the include guard toggles.
#if defined(PERWATT_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PERWATT_TILE_INL_H
#undef PERWATT_TILE_INL_H
#else
#define PERWATT_TILE_INL_H
#endif

#include <utility>

#include "backends/cpu/registers-inl.h"
#include "workloads/linpack/cpu/simd_kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace perwatt::linpack::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using cpu::HWY_NAMESPACE::Doubles;
using cpu::HWY_NAMESPACE::lanes;
using cpu::HWY_NAMESPACE::Register;
using cpu::HWY_NAMESPACE::Vector;

/// The accumulators take three quarters of the registers.
constexpr Index strip_vectors = cpu::HWY_NAMESPACE::vector_registers / 8;
constexpr Index cache_line = 8;  // In doubles.
constexpr Index unrolled_steps = 4;

HWY_INLINE Index strip() { return strip_vectors * lanes(); }
HWY_INLINE Vector load(const double* from) { return hn::LoadU(Doubles{}, from); }
HWY_INLINE void store(Vector values, double* to) { hn::StoreU(values, Doubles{}, to); }
HWY_INLINE Vector splat(double value) { return hn::Set(Doubles{}, value); }

HWY_INLINE void prefetch(const double* from, Index count) {
  for (Index i = 0; i < count; i += cache_line) __builtin_prefetch(from + i);
}

/// Memory that a later tile needs. A tile asks for one line of it every `unrolled_steps`, since
/// a burst of misses would hold up the loads of B.
struct Ahead {
  const double* next = nullptr;
  Index step = 0;
};

/// The Ahead that covers `count` doubles in the course of `tiles` tiles of this depth.
HWY_INLINE Ahead spread(const double* from, Index count, Index tiles, Index depth) {
  const Index requests = tiles * (depth / unrolled_steps);
  return {from, requests == 0 ? 0 : divide_up(count, requests)};
}

/// sum += a b. The empty asm keeps all three in their registers. Without it GCC reloads B for
/// each row and spills an accumulator, which costs a seventh of the speed.
HWY_INLINE void accumulate(Vector& sum, Vector a, Vector b) {
  sum = hn::MulAdd(a, b, sum);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#endif
}

template <Index vectors, Index... i>
HWY_INLINE void add_outer_product(Rows<const double> a, const double* b, Register<i>&... sums) {
  (accumulate(sums, splat(*a[i / vectors]), load(b + i % vectors * lanes())), ...);
}

template <Index vectors, Index... i>
HWY_INLINE void run_tile(Index depth, Rows<const double> a, const double* b, Rows<double> c,
                         Ahead& ahead, Register<i>... sums) {
  for (Index row = 0; row < tile_rows; ++row) prefetch(c[row], vectors * lanes());
  Index k = 0;
  for (; k + unrolled_steps <= depth; k += unrolled_steps) {
    __builtin_prefetch(ahead.next, 0, 2);
    ahead.next += ahead.step;
    add_outer_product<vectors, i...>(a.from(0, k), b + k * strip(), sums...);
    add_outer_product<vectors, i...>(a.from(0, k + 1), b + (k + 1) * strip(), sums...);
    add_outer_product<vectors, i...>(a.from(0, k + 2), b + (k + 2) * strip(), sums...);
    add_outer_product<vectors, i...>(a.from(0, k + 3), b + (k + 3) * strip(), sums...);
  }
  for (; k < depth; ++k) add_outer_product<vectors, i...>(a.from(0, k), b + k * strip(), sums...);
  ((sums = hn::Sub(load(c[i / vectors] + i % vectors * lanes()), sums)), ...);
  (store(sums, c[i / vectors] + i % vectors * lanes()), ...);
}

template <Index vectors, Index... i>
HWY_INLINE void start_tile(Index depth, Rows<const double> a, const double* b, Rows<double> c,
                           Ahead& ahead, std::integer_sequence<Index, i...> /*registers*/) {
  run_tile<vectors, i...>(depth, a, b, c, ahead, (static_cast<void>(i), hn::Zero(Doubles{}))...);
}

/// C −= A B on tile_rows rows and `vectors` vectors of one strip of B, held in registers. Nearly
/// all of the solve's arithmetic is this.
template <Index vectors = strip_vectors>
HWY_INLINE void subtract_tile(Index depth, Rows<const double> a, const double* b, Rows<double> c,
                              Ahead& ahead) {
  start_tile<vectors>(depth, a, b, c, ahead,
                      std::make_integer_sequence<Index, tile_rows * vectors>{});
}

}  // namespace perwatt::linpack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
