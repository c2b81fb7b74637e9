// Highway includes this once for each SIMD target, so it has no include guard.
#include <hwy/highway.h>

#include "core/index.hpp"

HWY_BEFORE_NAMESPACE();
namespace perwatt::fft::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// A Pack is a vector of complex numbers as they lie in memory. With real and imaginary parts apart
// there would be fewer shuffles, but a butterfly would need twice the registers.
#if HWY_TARGET == HWY_SCALAR

template <class RealType>
struct Pack {
  using Real = RealType;
  static constexpr Index lanes = 1;

  Real re, im;

  static Pack load(const Real* from) { return {from[0], from[1]}; }
  static Pack repeat(const Real* pair) { return load(pair); }
  static Pack pair(Real even, Real odd) { return {even, odd}; }
  void store(Real* to) const {
    to[0] = re;
    to[1] = im;
  }
  Pack operator+(Pack b) const { return {re + b.re, im + b.im}; }
  Pack operator-(Pack b) const { return {re - b.re, im - b.im}; }
  [[nodiscard]] Pack by_part(Pack b) const { return {re * b.re, im * b.im}; }
  [[nodiscard]] Pack plus_by_part(Pack a, Pack b) const { return *this + a.by_part(b); }
  [[nodiscard]] Pack swapped() const { return {im, re}; }
  [[nodiscard]] Pack reversed() const { return *this; }
  [[nodiscard]] Pack real_parts() const { return {re, re}; }
  [[nodiscard]] Pack imaginary_parts() const { return {im, im}; }
  [[nodiscard]] Pack with_signs(Pack signs) const { return by_part(signs); }
  static void store_transposed(const Pack* rows, Real* to, Index /*pitch*/) { rows->store(to); }
};

#else

template <class RealType>
struct Pack {
  using Real = RealType;
  using Tag = hn::ScalableTag<Real>;
  using Doubles = hn::Repartition<double, Tag>;
  static constexpr Index lanes = hn::MaxLanes(Tag{}) / 2;

  hn::Vec<Tag> v;

  // GCC would compile an implicit constructor for the baseline, where NEON's cannot be inlined.
  HWY_INLINE Pack() {}  // NOLINT(modernize-use-equals-default)
  HWY_INLINE Pack(hn::Vec<Tag> vector) : v(vector) {}

  static HWY_INLINE Pack load(const Real* from) { return {hn::LoadU(Tag{}, from)}; }
  static HWY_INLINE Pack repeat(const Real* pair) {
    if constexpr (sizeof(Real) == 8) return {hn::LoadDup128(Tag{}, pair)};
    double both = 0;
    hwy::CopyBytes<8>(pair, &both);
    return {hn::BitCast(Tag{}, hn::Set(Doubles{}, both))};
  }
  static HWY_INLINE Pack pair(Real even, Real odd) {
    alignas(64) Real parts[2 * lanes];
    for (Index i = 0; i < lanes; ++i) {
      parts[2 * i] = even;
      parts[2 * i + 1] = odd;
    }
    return load(parts);
  }
  HWY_INLINE void store(Real* to) const { hn::StoreU(v, Tag{}, to); }
  HWY_INLINE Pack operator+(Pack b) const { return {hn::Add(v, b.v)}; }
  HWY_INLINE Pack operator-(Pack b) const { return {hn::Sub(v, b.v)}; }
  [[nodiscard]] HWY_INLINE Pack by_part(Pack b) const { return {hn::Mul(v, b.v)}; }
  [[nodiscard]] HWY_INLINE Pack plus_by_part(Pack a, Pack b) const {
    return {hn::MulAdd(a.v, b.v, v)};
  }
  [[nodiscard]] HWY_INLINE Pack swapped() const { return {hn::Reverse2(Tag{}, v)}; }
  [[nodiscard]] HWY_INLINE Pack reversed() const {
    if constexpr (sizeof(Real) == 8) return {hn::ReverseBlocks(Tag{}, v)};
    return {hn::BitCast(Tag{}, hn::Reverse(Doubles{}, hn::BitCast(Doubles{}, v)))};
  }
  [[nodiscard]] HWY_INLINE Pack real_parts() const { return {hn::DupEven(v)}; }
  [[nodiscard]] HWY_INLINE Pack imaginary_parts() const { return {hn::DupOdd(v)}; }
  /// Each of `signs` is 1 or −1.
  [[nodiscard]] HWY_INLINE Pack with_signs(Pack signs) const {
    return {hn::Xor(v, hn::And(signs.v, hn::SignBit(Tag{})))};
  }

  /// Lane j of rows[i] goes to place i of the row at `to + j * pitch`.
  static HWY_INLINE void store_transposed(const Pack* rows, Real* to, Index pitch) {
    constexpr Index per_block = 8 / sizeof(Real), blocks = lanes / per_block;
    for (Index part = 0; part < per_block; ++part) {
      // Each 128 bits of these hold neighbours in one row of the result.
      hn::Vec<Doubles> squares[blocks];
      for (Index b = 0; b < blocks; ++b) {
        const auto upper = hn::BitCast(Doubles{}, rows[b * per_block].v),
                   lower = hn::BitCast(Doubles{}, rows[(b + 1) * per_block - 1].v);
        squares[b] = per_block == 1 ? upper
                     : part == 0    ? hn::InterleaveLower(Doubles{}, upper, lower)
                                    : hn::InterleaveUpper(Doubles{}, upper, lower);
      }
      store_blocks_transposed(squares, to + part * pitch, per_block * pitch);
    }
  }

 private:
  using Blocks = hn::Vec<Doubles>;

  /// Works like store_transposed, on units of 128 bits.
  template <std::size_t count>
  static HWY_INLINE void store_blocks_transposed(const Blocks (&rows)[count], Real* to,
                                                 Index pitch) {
    static_assert(count <= 4);
    if constexpr (count == 1) {
      hn::StoreU(hn::BitCast(Tag{}, rows[0]), Tag{}, to);
    } else if constexpr (count == 2) {
      store_halves_transposed(rows[0], rows[1], to, pitch);
    } else {
      store_halves_transposed(even_blocks(rows[0], rows[1]), even_blocks(rows[2], rows[3]), to,
                              2 * pitch);
      store_halves_transposed(odd_blocks(rows[0], rows[1]), odd_blocks(rows[2], rows[3]),
                              to + pitch, 2 * pitch);
    }
  }
  static HWY_INLINE Blocks even_blocks(Blocks a, Blocks b) {
    return hn::OddEvenBlocks(hn::SwapAdjacentBlocks(b), a);
  }
  static HWY_INLINE Blocks odd_blocks(Blocks a, Blocks b) {
    return hn::OddEvenBlocks(b, hn::SwapAdjacentBlocks(a));
  }
  static HWY_INLINE void store_halves_transposed(Blocks a, Blocks b, Real* to, Index pitch) {
    hn::StoreU(hn::BitCast(Tag{}, hn::ConcatLowerLower(Doubles{}, b, a)), Tag{}, to);
    hn::StoreU(hn::BitCast(Tag{}, hn::ConcatUpperUpper(Doubles{}, b, a)), Tag{}, to + pitch);
  }
};

#endif

template <class Real>
HWY_INLINE Pack<Real> scaled(Pack<Real> z, Real c) {
  return z.by_part(Pack<Real>::pair(c, c));
}
template <class Real>
HWY_INLINE Pack<Real> add_scaled(Pack<Real> a, Pack<Real> z, Real c) {
  return a.plus_by_part(z, Pack<Real>::pair(c, c));
}
template <class Real>
HWY_INLINE Pack<Real> conjugate(Pack<Real> z) {
  return z.with_signs(Pack<Real>::pair(1, -1));
}
template <class Real>
HWY_INLINE Pack<Real> turned(Pack<Real> z) {
  return conjugate(z.swapped());
}
template <class Real>
HWY_INLINE Pack<Real> add_turned(Pack<Real> a, Pack<Real> z, Real c) {
  return a.plus_by_part(z.swapped(), Pack<Real>::pair(c, -c));
}

/// Multiplies two vectors of complex numbers lane by lane.
template <class Real>
HWY_INLINE Pack<Real> product(Pack<Real> z, Pack<Real> w) {
  return z.by_part(w.real_parts()).plus_by_part(conjugate(z).swapped(), w.imaginary_parts());
}

/// Multiplies by one complex number, which is stored as re, re, −im, im.
template <class Real>
HWY_INLINE Pack<Real> product(Pack<Real> z, const Real* w) {
  return z.by_part(Pack<Real>::repeat(w)).plus_by_part(z.swapped(), Pack<Real>::repeat(w + 2));
}

using Exact = long double;
#undef PERWATT_BUTTERFLY
#undef PERWATT_LAMBDA
#define PERWATT_BUTTERFLY HWY_INLINE
#define PERWATT_LAMBDA HWY_ATTR __attribute__((always_inline))
#include "workloads/fft/butterflies.hpp"

}  // namespace perwatt::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
