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
using cpu::HWY_NAMESPACE::lanes;
using cpu::HWY_NAMESPACE::Register;
using cpu::HWY_NAMESPACE::Tag;
using cpu::HWY_NAMESPACE::Vector;

/// The accumulators take three quarters of the registers.
constexpr Index strip_vectors = cpu::HWY_NAMESPACE::vector_registers / 8;
template <class Real>
constexpr Index cache_line = 64 / sizeof(Real);
constexpr Index unrolled_steps = 4;

template <class Real>
HWY_INLINE Index strip() {
  return strip_vectors * lanes<Real>();
}
template <class Real>
HWY_INLINE Vector<Real> load(const Real* from) {
  return hn::LoadU(Tag<Real>{}, from);
}
template <class Real>
HWY_INLINE void store(Vector<Real> values, Real* to) {
  hn::StoreU(values, Tag<Real>{}, to);
}
template <class Real>
HWY_INLINE Vector<Real> splat(Real value) {
  return hn::Set(Tag<Real>{}, value);
}

template <class Real>
HWY_INLINE void prefetch(const Real* from, Index count) {
  for (Index i = 0; i < count; i += cache_line<Real>) __builtin_prefetch(from + i);
}

/// Memory that a later tile needs. A tile asks for one line of it every `unrolled_steps`, since
/// a burst of misses would hold up the loads of B.
template <class Real>
struct Prefetch {
  const Real* next = nullptr;
  Index step = 0;
};

/// Returns the Prefetch that covers `count` elements in the course of `tiles` tiles of this depth.
template <class Real>
HWY_INLINE Prefetch<Real> spread(Index count, Index tiles, Index depth) {
  const Index requests = tiles * (depth / unrolled_steps);
  return {nullptr, requests == 0 ? 0 : divide_up(count, requests)};
}

/// sum += a b. The empty asm keeps all three in their registers. Without it GCC reloads B for
/// each row and spills an accumulator, which costs a seventh of the speed.
template <class V>
HWY_INLINE void accumulate(V& sum, V a, V b) {
  sum = hn::MulAdd(a, b, sum);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm volatile("" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#endif
}

template <class Real, Index vectors, Index... i>
HWY_INLINE void add_outer_product(Rows<const Real> a, const Real* b, Register<Real, i>&... sums) {
  (accumulate(sums, splat(*a[i / vectors]), load(b + i % vectors * lanes<Real>())), ...);
}

template <class Real, Index vectors, Index... i>
HWY_INLINE void run_tile(Index depth, Rows<const Real> a, const Real* b, Rows<Real> c,
                         Prefetch<Real>& ahead, Register<Real, i>... sums) {
  const Index width = vectors * lanes<Real>();
  for (Index row = 0; row < Index{sizeof...(i)} / vectors; ++row) prefetch(c[row], width);
  Index k = 0;
  for (; k + unrolled_steps <= depth; k += unrolled_steps) {
    __builtin_prefetch(ahead.next, 0, 2);
    ahead.next += ahead.step;
    add_outer_product<Real, vectors, i...>(a.from(0, k), b + k * width, sums...);
    add_outer_product<Real, vectors, i...>(a.from(0, k + 1), b + (k + 1) * width, sums...);
    add_outer_product<Real, vectors, i...>(a.from(0, k + 2), b + (k + 2) * width, sums...);
    add_outer_product<Real, vectors, i...>(a.from(0, k + 3), b + (k + 3) * width, sums...);
  }
  for (; k < depth; ++k)
    add_outer_product<Real, vectors, i...>(a.from(0, k), b + k * width, sums...);
  ((sums = hn::Sub(load(c[i / vectors] + i % vectors * lanes<Real>()), sums)), ...);
  (store(sums, c[i / vectors] + i % vectors * lanes<Real>()), ...);
}

template <class Real, Index vectors, Index... i>
HWY_INLINE void start_tile(Index depth, Rows<const Real> a, const Real* b, Rows<Real> c,
                           Prefetch<Real>& ahead,
                           std::integer_sequence<Index, i...> /*registers*/) {
  run_tile<Real, vectors, i...>(depth, a, b, c, ahead,
                                (static_cast<void>(i), hn::Zero(Tag<Real>{}))...);
}

/// C −= A B on a few `rows` and a strip of B that is so many `vectors` wide, held in registers.
/// Nearly all of the solve's arithmetic is this.
template <class Real, Index vectors = strip_vectors, Index rows = tile_rows>
HWY_INLINE void subtract_tile(Index depth, Rows<const Real> a, const Real* b, Rows<Real> c,
                              Prefetch<Real>& ahead) {
  start_tile<Real, vectors>(depth, a, b, c, ahead,
                            std::make_integer_sequence<Index, rows * vectors>{});
}

}  // namespace perwatt::linpack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
