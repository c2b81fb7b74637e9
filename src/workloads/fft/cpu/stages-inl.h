// Highway includes this once for each SIMD target, so it has no include guard.
#include "workloads/fft/cpu/pack-inl.h"
#include "workloads/fft/cpu/simd_kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace perwatt::fft::HWY_NAMESPACE {

/// The empty asm keeps this an addition. Else the compiler works out every multiple of the step
/// beforehand, and has to fetch them from the stack.
template <class Real>
HWY_INLINE Real* step_on(Real*& pointer, Index step) {
  pointer += step;
  asm("" : "+r"(pointer));
  return pointer;
}

template <int radix, class Real>
HWY_INLINE void load_and_transform(Pack<Real> (&x)[radix], const Real* first, const Real* rest,
                                   Index step) {
  x[0] = Pack<Real>::load(first);
  unrolled<1, radix>([&](auto j)
                         PERWATT_LAMBDA { x[j.value] = Pack<Real>::load(step_on(rest, step)); });
  dft(x);
}

template <class Real, int radix, bool is_twiddled>
void stage(const StageJob<Real>& given) {
  const StageJob<Real> job = given;
  const Index last = 2 * (job.width - Pack<Real>::lanes);
  for (Index p = 0; p < job.count; ++p) {
    const Real *first = job.first + p * job.in_next, *rest = job.rest + p * job.in_next;
    for (Index at = 0;; at = HWY_MIN(at + 2 * Pack<Real>::lanes, last)) {
      Pack<Real> x[radix];
      if (!is_twiddled && job.ahead != nullptr && at * sizeof(Real) % 64 == 0) {
        const Real* ahead = job.ahead + p * job.ahead_next + at - job.ahead_step;
        unrolled<0, radix>([&](auto /*k*/) PERWATT_LAMBDA {
          __builtin_prefetch(step_on(ahead, job.ahead_step), 0, 2);
        });
      }
      load_and_transform(x, first + at, rest + at, job.in_step);
      Real* out = job.out + p * job.out_next + at;
      x[0].store(out);
      unrolled<1, radix>([&](auto k) PERWATT_LAMBDA {
        if constexpr (is_twiddled)
          x[k.value] = product(x[k.value], job.twiddles + 4 * (p * (radix - 1) + k.value - 1));
        x[k.value].store(step_on(out, job.out_step));
      });
      if (at == last) break;
    }
  }
}

/// Twiddles a vector's worth of the outputs of neighbouring butterflies, from `first` on, and gives
/// each butterfly a row.
template <int first, bool is_spread, class Real, int radix>
HWY_INLINE void store_square(const Pack<Real> (&x)[radix], const Real* twiddles, Real* to,
                             Index pitch) {
  constexpr int lanes = Pack<Real>::lanes;
  Pack<Real> rows[lanes];
  unrolled<0, lanes>([&](auto i) PERWATT_LAMBDA {
    constexpr int k = first + i.value;
    if constexpr (k == 0 || k >= radix) {
      rows[i.value] = x[0];
    } else if constexpr (is_spread) {
      const Real* w = twiddles + Index{4} * lanes * (k - 1);
      rows[i.value] = x[k].by_part(Pack<Real>::load(w))
                          .plus_by_part(x[k].swapped(), Pack<Real>::load(w + Index{2} * lanes));
    } else {
      rows[i.value] = product(x[k], Pack<Real>::load(twiddles + Index{2} * lanes * (k - 1)));
    }
  });
  Pack<Real>::store_transposed(rows, to, pitch);
}

template <class Real, int radix>
HWY_INLINE void stage_along_row(const StageJob<Real>& job) {
  constexpr int lanes = Pack<Real>::lanes;
  const Real* twiddles = job.twiddles;
  for (Index p = 0, last = job.width - lanes;;
       p = HWY_MIN(p + lanes, last), twiddles += Index{2} * lanes * (radix - 1)) {
    Pack<Real> x[radix];
    load_and_transform(x, job.first + 2 * p, job.rest + 2 * p, job.in_step);
    unrolled<0, (radix + lanes - 1) / lanes>([&](auto square) PERWATT_LAMBDA {
      constexpr int first = square.value * lanes;
      store_square<first, false>(x, twiddles, job.out + p * job.out_next + 2 * first, job.out_next);
    });
    if (p == last) break;
  }
}

template <class Real, int radix>
void stage_along(const StageJob<Real>& given) {
  for (StageJob<Real> job = given; job.count-- > 0;
       job.first += job.in_next, job.rest += job.in_next, job.out += job.out_step)
    stage_along_row<Real, radix>(job);
}

template <class Real, int radix>
void whole_rows(const StageJob<Real>& given) {
  constexpr int lanes = Pack<Real>::lanes;
  constexpr Index pitch = Index{2} * lanes;
  for (StageJob<Real> job = given; job.count-- > 0;
       job.first += job.in_next, job.rest += job.in_next, job.out += job.out_step) {
    Pack<Real> x[radix];
    load_and_transform(x, job.first, job.rest, job.in_step);
    unrolled<0, radix / lanes>([&](auto square) PERWATT_LAMBDA {
      alignas(64) Real turned[lanes * pitch];
      store_square<square.value * lanes, true>(x, job.twiddles, turned, pitch);
      Pack<Real> y[lanes];
      unrolled<0, lanes>(
          [&](auto j) PERWATT_LAMBDA { y[j.value] = Pack<Real>::load(turned + j.value * pitch); });
      dft(y);
      // The inverse DFT is the forward one with its outputs reversed.
      Real* out = job.out + square.value * pitch;
      y[0].store(out);
      out += job.in_step > 0 ? 0 : radix * pitch;
      unrolled<1, lanes>([&](auto k)
                             PERWATT_LAMBDA { y[k.value].store(step_on(out, job.out_next)); });
    });
  }
}

/// Works like odd_dft, but with loops. Two sums side by side halve both the latency and the
/// rounding.
template <class Real>
HWY_INLINE void any_odd_butterfly(const StageJob<Real>& job, Index in_at, Real* out,
                                  const Real* twiddles) {
  using Z = Pack<Real>;
  const int radix = job.radix, half = radix / 2;
  Z sums[largest_cpu_radix / 2 + 1], differences[largest_cpu_radix / 2 + 1];
  const Z first = Z::load(job.first + in_at), zero = Z::pair(0, 0);
  for (int j = 1; j <= half; ++j) {
    const Z a = Z::load(job.rest + in_at + j * job.in_step),
            b = Z::load(job.rest + in_at + (radix - j) * job.in_step);
    sums[j] = a + b;
    differences[j] = a - b;
  }
  const auto put = [&](int k, Z value) HWY_ATTR {
    if (twiddles != nullptr && k > 0) value = product(value, twiddles + Index{4} * (k - 1));
    value.store(out + k * job.out_step);
  };
  for (int k = 0; k <= half; ++k) {
    Z even = first, odd = zero, other_even = zero, other_odd = zero;
    for (int j = 1, angle = k; j <= half; ++j, angle += angle + k < radix ? k : k - radix) {
      const Real* constant = job.constants + Index{4} * angle;
      const Z next_even = even.plus_by_part(sums[j], Z::repeat(constant));
      const Z next_odd = odd.plus_by_part(differences[j], Z::repeat(constant + 2));
      even = other_even;
      other_even = next_even;
      odd = other_odd;
      other_odd = next_odd;
    }
    put(k, add_turned(even + other_even, odd + other_odd, Real(1)));
    if (k > 0) put(radix - k, add_turned(even + other_even, odd + other_odd, Real(-1)));
  }
}

template <class Real, bool is_twiddled>
void any_odd_stage(const StageJob<Real>& job) {
  const Index last = 2 * (job.width - Pack<Real>::lanes);
  for (Index p = 0; p < job.count; ++p) {
    for (Index at = 0;; at = HWY_MIN(at + 2 * Pack<Real>::lanes, last)) {
      any_odd_butterfly(job, p * job.in_next + at, job.out + p * job.out_next + at,
                        is_twiddled ? job.twiddles + 4 * p * (job.radix - 1) : nullptr);
      if (at == last) break;
    }
  }
}

}  // namespace perwatt::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
