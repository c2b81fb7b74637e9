#pragma once

#include <array>
#include <complex>

#include "core/index.hpp"

namespace perwatt::fft {

constexpr std::array unrolled_radices{2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 16, 20};
/// Up to here the plain sum is about as fast as Bluestein's algorithm, and more accurate.
constexpr int largest_cpu_radix = 61;

/// Describes `count` butterflies on rows of `width` complex numbers, at least a vector. Distances
/// are in reals. Input j ≥ 1 of a butterfly is at `rest + j * in_step`, so a negative step makes
/// the forward butterfly an inverse one. The last vector of a row may overlap the one before it, so
/// in place the width must be whole vectors.
template <class Real>
struct StageJob {
  const Real* first;
  const Real* rest;
  Index in_step, in_next;
  Real* out;
  Index out_step, out_next;
  Index count, width;
  /// Each output from 1 on of each butterfly has four entries: re, re, −im, im.
  const Real* twiddles;
  /// A radix that is not unrolled needs its value, and its cosines and sines in pairs.
  int radix;
  const Real* constants;
  /// Unless this is null, the stage prefetches the next tile's input, laid out like the output.
  const Real* ahead;
  Index ahead_step, ahead_next;
};

/// A block of complex numbers, row by row; distances are in reals.
template <class Real>
struct BlockJob {
  const Real* from;
  Index from_pitch;
  Real* to;
  Index to_pitch;
  Index rows, columns;
};

template <class Real>
struct SimdKernels {
  using Stage = void (*)(const StageJob<Real>& job);
  using Complex = std::complex<Real>;

  struct Stages {
    Stage plain = nullptr;
    Stage twiddled = nullptr;
    /// The first stage of a single row, whose vectors hold neighbouring butterflies: `width` of
    /// them, each with a row of its outputs `out_next` apart. Its twiddles are complex numbers: for
    /// each vector, those of output 1, then of output 2 and so on. It does
    /// `count` rows, `in_next` and `out_step` apart. Null unless the radix is unrolled.
    Stage along = nullptr;
    /// As `along`, for rows of one vector of butterflies, and with the stage that finishes them: a
    /// whole DFT in registers, whose quarters or eighths lie `out_next` apart. Its twiddles are
    /// spread: a vector of re, re and one of −im, im for each output. Null unless the radix is
    /// whole vectors.
    Stage whole = nullptr;
  };

  /// The number of complex numbers in a vector.
  Index lanes = 0;
  /// This is indexed by the radix. Entry 0 serves any odd radix that is not unrolled.
  std::array<Stages, unrolled_radices.back() + 1> stages{};
  void (*copy)(const BlockJob<Real>& job) = nullptr;
  void (*transpose)(const BlockJob<Real>& job) = nullptr;
  /// Computes to = from × factors, possibly in place.
  void (*multiply)(const Real* from, const Complex* factors, Real* to, Index count) = nullptr;
  /// Multiplies row i in place by scalars[i] and, unless they are null, by a row of `factors`. The
  /// columns are whole vectors.
  void (*twiddle)(const BlockJob<Real>& job, const Complex* scalars,
                  const Complex* factors) = nullptr;
  /// Twiddles and transposes in one step. The rows and columns are whole vectors.
  void (*twiddle_transposed)(const BlockJob<Real>& job, const Complex* scalars,
                             const Complex* factors) = nullptr;
  /// Post-processes positions k and n − k for each k in `pairs`, which lie in 1 to n / 2 and fill
  /// at least a vector.
  void (*real_pass)(const Real* from, Real* to, Index n, Range pairs, const Complex* factors,
                    Real scale) = nullptr;

  [[nodiscard]] const Stages& of(int radix) const {
    return stages[radix < std::ssize(stages) && stages[radix].plain != nullptr ? radix : 0];
  }
};

template <class Real>
[[nodiscard]] SimdKernels<Real> simd_kernels();

}  // namespace perwatt::fft
