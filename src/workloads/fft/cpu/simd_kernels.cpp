#include "workloads/fft/cpu/simd_kernels.hpp"

#include <algorithm>
#include <tuple>

#include "workloads/fft/roots.hpp"

// A butterfly is an array of vectors, which SVE's cannot be; such CPUs have NEON too. The oldest
// x86 targets would only lengthen the build.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_SSSE3 | HWY_SSE4)
// Highway's dispatcher depends on that set. Where it is not inlined, the linker would otherwise
// take this file's for every other file's.
#define GetIndex GetIndexAmongFftTargets  // NOLINT(readability-identifier-naming)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workloads/fft/cpu/simd_kernels.cpp"
#include <hwy/foreach_target.h>

#include "workloads/fft/cpu/stages-inl.h"

HWY_BEFORE_NAMESPACE();
namespace perwatt::fft::HWY_NAMESPACE {

template <class Real>
void copy_block(const BlockJob<Real>& given) {
  const auto [from, from_pitch, to, to_pitch, rows, columns] = given;
  constexpr Index step = 2 * Pack<Real>::lanes;
  for (Index i = 0; i < rows; ++i) {
    Index at = 0;
    for (; at + step <= 2 * columns; at += step)
      Pack<Real>::load(from + i * from_pitch + at).store(to + i * to_pitch + at);
    for (; at < 2 * columns; at += 2)
      hwy::CopyBytes<2 * sizeof(Real)>(from + i * from_pitch + at, to + i * to_pitch + at);
  }
}

/// Whichever side has the longer rows is crossed in the order of memory.
template <class Real>
void transpose_block(const BlockJob<Real>& given) {
  constexpr Index lanes = Pack<Real>::lanes;
  const BlockJob<Real> job = given;
  const Index rows = job.rows / lanes * lanes, columns = job.columns / lanes * lanes;
  const auto square = [&](Index i, Index j) PERWATT_LAMBDA {
    Pack<Real> some[lanes];
    for (Index r = 0; r < lanes; ++r)
      some[r] = Pack<Real>::load(job.from + (i + r) * job.from_pitch + 2 * j);
    Pack<Real>::store_transposed(some, job.to + j * job.to_pitch + 2 * i, job.to_pitch);
  };
  const bool reads_long_rows = job.from_pitch > job.to_pitch;
  for (Index outer = 0; outer < (reads_long_rows ? rows : columns); outer += lanes) {
    for (Index inner = 0; inner < (reads_long_rows ? columns : rows); inner += lanes)
      square(reads_long_rows ? outer : inner, reads_long_rows ? inner : outer);
  }
  for (Index i = columns == job.columns ? rows : 0; i < job.rows; ++i) {
    for (Index j = i < rows ? columns : 0; j < job.columns; ++j)
      hwy::CopyBytes<2 * sizeof(Real)>(job.from + i * job.from_pitch + 2 * j,
                                       job.to + j * job.to_pitch + 2 * i);
  }
}

template <class Real>
HWY_INLINE const Real* parts_of(const std::complex<Real>* numbers) {
  return reinterpret_cast<const Real*>(numbers);
}

template <class Real>
void multiply(const Real* from, const std::complex<Real>* factors, Real* to, Index count) {
  using Z = Pack<Real>;
  Index i = 0;
  for (; i + Z::lanes <= count; i += Z::lanes)
    product(Z::load(from + 2 * i), Z::load(parts_of(factors + i))).store(to + 2 * i);
  for (; i < count; ++i) {
    const std::complex<Real> value = times({from[2 * i], from[2 * i + 1]}, factors[i]);
    to[2 * i] = value.real();
    to[2 * i + 1] = value.imag();
  }
}

template <class Real>
void twiddle(const BlockJob<Real>& given, const std::complex<Real>* scalars,
             const std::complex<Real>* factors) {
  using Z = Pack<Real>;
  const BlockJob<Real> job = given;
  for (Index i = 0; i < job.rows; ++i) {
    const Z scalar = Z::repeat(parts_of(scalars + i));
    for (Index j = 0; j < job.columns; j += Z::lanes) {
      Real* place = job.to + i * job.to_pitch + 2 * j;
      Z value = product(Z::load(place), scalar);
      if (factors != nullptr)
        value = product(value, Z::load(parts_of(factors + i * job.columns + j)));
      value.store(place);
    }
  }
}

template <class Real>
void twiddle_transposed(const BlockJob<Real>& given, const std::complex<Real>* scalars,
                        const std::complex<Real>* factors) {
  using Z = Pack<Real>;
  const BlockJob<Real> job = given;
  for (Index j = 0; j < job.columns; j += Z::lanes) {
    for (Index top = 0; top < job.rows; top += Z::lanes) {
      Z some[Z::lanes];
      unrolled<0, Z::lanes>([&](auto row) PERWATT_LAMBDA {
        const Index i = top + row.value;
        const Z value = product(Z::load(job.from + i * job.from_pitch + 2 * j),
                                Z::repeat(parts_of(scalars + i)));
        some[row.value] = product(value, Z::load(parts_of(factors + i * job.columns + j)));
      });
      Z::store_transposed(some, job.to + j * job.to_pitch + 2 * top, job.to_pitch);
    }
  }
}

/// The last vector may overlap the one before, so it is read before that can be overwritten.
template <class Real>
void real_pass(const Real* from, Real* to, Index n, Range pairs, const std::complex<Real>* factors,
               Real scale) {
  using Z = Pack<Real>;
  const auto mirror = [n](Index k) { return 2 * (n - k - Z::lanes + 1); };
  const auto put = [&](Index k, Z a, Z opposite) PERWATT_LAMBDA {
    const Z b = conjugate(opposite.reversed()),
            odd = product(a - b, Z::load(parts_of(factors + k)));
    add_scaled(odd, a + b, scale).store(to + 2 * k);
    conjugate(scaled(a + b, scale) - odd).reversed().store(to + mirror(k));
  };
  const Index last = pairs.end - Z::lanes;
  const Z a = Z::load(from + 2 * last), opposite = Z::load(from + mirror(last));
  for (Index k = pairs.begin; k < last; k += Z::lanes)
    put(k, Z::load(from + 2 * k), Z::load(from + mirror(k)));
  put(last, a, opposite);
}

template <class Real>
SimdKernels<Real> kernels_for() {
  SimdKernels<Real> kernels{.lanes = Pack<Real>::lanes,
                            .copy = copy_block<Real>,
                            .transpose = transpose_block<Real>,
                            .multiply = multiply<Real>,
                            .twiddle = twiddle<Real>,
                            .twiddle_transposed = twiddle_transposed<Real>,
                            .real_pass = real_pass<Real>};
  kernels.stages[0] = {any_odd_stage<Real, false>, any_odd_stage<Real, true>};
  unrolled<0, unrolled_radices.size()>([&](auto which) PERWATT_LAMBDA {
    constexpr int radix = unrolled_radices[which.value];
    kernels.stages[radix] = {stage<Real, radix, false>, stage<Real, radix, true>};
    if constexpr (radix >= Pack<Real>::lanes && HWY_TARGET != HWY_SCALAR)
      kernels.stages[radix].along = stage_along<Real, radix>;
    if constexpr (radix % Pack<Real>::lanes == 0 && Pack<Real>::lanes > 2)
      kernels.stages[radix].whole = whole_rows<Real, radix>;
  });
  return kernels;
}

}  // namespace perwatt::fft::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#define PERWATT_WORKLOAD fft
#include "backends/cpu/dispatch-inl.h"
