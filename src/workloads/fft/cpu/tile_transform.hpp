#pragma once

#include <algorithm>
#include <boost/align/aligned_allocator.hpp>
#include <span>
#include <vector>

#include "workloads/fft/cpu/simd_kernels.hpp"
#include "workloads/fft/roots.hpp"

namespace perwatt::fft {

template <class Value>
using AlignedVector = std::vector<Value, boost::alignment::aligned_allocator<Value, 64>>;

/// Rows of complex numbers, `pitch` reals apart.
template <class Real>
struct Strided {
  Real* data;
  Index pitch;

  [[nodiscard]] Strided moved(Index reals, Index spread = 1) const {
    return {data != nullptr ? data + reals : nullptr, spread * pitch};
  }
};

/// The DFTs of the columns of a tile, side by side in vectors, by decimation in frequency.
///
/// The first stage reads the source and the last writes the result, in order. Those between work in
/// place in a scratch tile, depth first, so that they soon fit the first cache. The first stage's
/// blocks lie a row further apart than they need, or they would share their cache sets.
template <class Real>
class TileTransform {
 public:
  TileTransform(const SimdKernels<Real>& simd, std::span<const int> radices, int sign)
      : lanes_(simd.lanes), sign_(sign) {
    for (const int radix : radices) n_ *= radix;
    Index length = n_;
    for (const int radix : radices) {
      const Index rest = length / radix;
      Stage& stage = stages_.emplace_back(
          Stage{rest > 1 ? simd.of(radix).twiddled : simd.of(radix).plain, radix, rest});
      const Roots roots{length, sign}, own{radix, 1};
      for (Index p = 0; rest > 1 && p < rest; ++p) {
        for (Index k = 1; k < radix; ++k) {
          const std::complex<Real> w{roots(p * k)};
          stage.twiddles.insert(stage.twiddles.end(), {w.real(), w.real(), -w.imag(), w.imag()});
        }
      }
      for (Index k = 0; k < radix; ++k) {
        const std::complex<Real> w{own(k)};
        stage.constants.insert(stage.constants.end(), {w.real(), w.real(), w.imag(), w.imag()});
      }
      length = rest;
    }
  }

  /// `width` is at least a vector, and the scratch rows hold it in whole vectors. The result may
  /// replace the source if there are several stages, or if the width is whole vectors. The last
  /// stage, which finds its data in the cache, prefetches the tile `ahead` unless that is null.
  void run(Strided<const Real> from, Strided<Real> to, Index width, Strided<Real> scratch,
           Strided<const Real> ahead) const {
    const Stage& first = stages_[0];
    if (stages_.size() == 1)
      return call(first, from.data, from.pitch, 0, to.data, to.pitch, 0, 1, width);
    const Index block = (first.rest + 1) * scratch.pitch;
    call(first, from.data, first.rest * from.pitch, from.pitch, scratch.data, block, scratch.pitch,
         first.rest, width);
    finish(1, scratch, block, to, width, ahead);
  }

  /// Transforms `count` consecutive tiles whose rows are whole vectors, using each as its own
  /// scratch tile. Their results lie `to_next` reals apart, and the tiles to prefetch `ahead_next`.
  void run_destroying(Strided<Real> from, Strided<Real> to, Index width, Strided<const Real> ahead,
                      Index count, Index to_next, Index ahead_next) const {
    const Stage& first = stages_[0];
    if (stages_.size() == 1)
      return call(first, from.data, from.pitch, n_ * from.pitch, to.data, to.pitch, to_next, count,
                  width, ahead, ahead_next);
    for (; count-- > 0;
         from.data += n_ * from.pitch, to.data += to_next, ahead = ahead.moved(ahead_next)) {
      in_place(first, from, width);
      finish(1, from, first.rest * from.pitch, to, width, ahead);
    }
  }

 private:
  struct Stage {
    typename SimdKernels<Real>::Stage kernel;
    int radix;
    Index rest;
    std::vector<Real> twiddles, constants;
  };

  void call(const Stage& stage, const Real* in, Index in_step, Index in_next, Real* out,
            Index out_step, Index out_next, Index count, Index width,
            Strided<const Real> ahead = {}, Index ahead_next = 0) const {
    stage.kernel({.first = in,
                  .rest = sign_ < 0 ? in : in + stage.radix * in_step,
                  .in_step = -sign_ * in_step,
                  .in_next = in_next,
                  .out = out,
                  .out_step = out_step,
                  .out_next = out_next,
                  .count = count,
                  .width = width,
                  .twiddles = stage.twiddles.data(),
                  .radix = stage.radix,
                  .constants = stage.constants.data(),
                  .ahead = ahead.data,
                  .ahead_step = ahead.pitch,
                  .ahead_next = ahead_next});
  }

  void in_place(const Stage& stage, Strided<Real> block, Index width) const {
    const Index step = stage.rest * block.pitch;
    call(stage, block.data, step, block.pitch, block.data, step, block.pitch, stage.rest,
         (width + lanes_ - 1) & -lanes_);
  }

  /// Transforms the blocks that the stage before has left. Block k of r gives the outputs k, k + r,
  /// k + 2 r and so on.
  void finish(std::size_t level, Strided<Real> blocks, Index apart, Strided<Real> to, Index width,
              Strided<const Real> ahead) const {
    const Stage& stage = stages_[level];
    const Index count = stages_[level - 1].radix;
    if (stage.rest == 1)
      return call(stage, blocks.data, blocks.pitch, apart, to.data, count * to.pitch, to.pitch,
                  count, width, ahead.moved(0, count), ahead.pitch);
    for (Index k = 0; k < count; ++k) {
      const Strided<Real> block{blocks.data + k * apart, blocks.pitch};
      in_place(stage, block, width);
      finish(level + 1, block, stage.rest * block.pitch, to.moved(k * to.pitch, count), width,
             ahead.moved(k * ahead.pitch, count));
    }
  }

  Index lanes_;
  int sign_;
  Index n_ = 1;
  std::vector<Stage> stages_;
};

/// The DFT of one row of adjacent points. Its first stage has neighbouring butterflies in a vector,
/// and leaves a tile with a column for each of their outputs.
template <class Real>
class RowTransform {
 public:
  RowTransform(const SimdKernels<Real>& simd, Index n, std::span<const int> radices, int sign)
      : kernel_(simd.of(radices[0]).along),
        whole_(radices.size() == 2 && radices[1] == simd.lanes ? simd.of(radices[0]).whole
                                                               : nullptr),
        radix_(radices[0]),
        rest_(n / radix_),
        pitch_(2 * round_up(radix_, simd.lanes)),
        sign_(sign),
        columns_(simd, radices.subspan(1), sign) {
    const Roots roots{n, sign};
    for (Index first = 0; first < rest_; first += simd.lanes) {
      for (Index k = 1; k < radix_; ++k) {
        for (Index lane = 0; lane < simd.lanes; ++lane)
          twiddles_.emplace_back(roots((std::min(first, rest_ - simd.lanes) + lane) * k));
        if (whole_ != nullptr) spread_last_twiddles(simd.lanes);
      }
    }
  }

  [[nodiscard]] static bool can_do(const SimdKernels<Real>& simd, Index n,
                                   std::span<const int> radices) {
    return radices.size() > 1 && simd.of(radices[0]).along != nullptr &&
           n / radices[0] >= simd.lanes;
  }
  [[nodiscard]] static Index scratch_reals(Index lanes, Index n, int first_radix) {
    return n / first_radix * 2 * round_up(first_radix, lanes);
  }

  /// Transforms `count` rows at once, which spares short rows the cost of the calls.
  void run(Strided<const Real> from, Strided<Real> to, Index count, Real* scratch,
           bool prefetches) const {
    StageJob<Real> job{.first = from.data,
                       .rest = sign_ < 0 ? from.data : from.data + 2 * radix_ * rest_,
                       .in_step = -sign_ * 2 * rest_,
                       .in_next = from.pitch,
                       .out = scratch,
                       .out_step = rest_ * pitch_,
                       .out_next = pitch_,
                       .count = count,
                       .width = rest_,
                       .twiddles = reinterpret_cast<const Real*>(twiddles_.data())};
    if (whole_ != nullptr) {
      job.out = to.data;
      job.out_step = to.pitch;
      job.out_next = -sign_ * 2 * radix_;
      return whole_(job);
    }
    kernel_(job);
    const Strided<const Real> ahead{prefetches ? from.data + count * from.pitch : nullptr,
                                    2 * radix_};
    columns_.run_destroying({scratch, pitch_}, {to.data, 2 * radix_}, radix_, ahead, count,
                            to.pitch, from.pitch);
  }

 private:
  /// Stores the last vector of twiddles as re, re and −im, im. That halves the cost of a product,
  /// but is kept for short rows, since a long row's table would crowd L1.
  void spread_last_twiddles(Index lanes) {
    for (Index lane = 0; lane < lanes; ++lane) {
      const std::complex<Real> w = twiddles_.end()[-lanes];
      twiddles_.end()[-lanes] = {w.real(), w.real()};
      twiddles_.emplace_back(-w.imag(), w.imag());
    }
  }

  typename SimdKernels<Real>::Stage kernel_, whole_;
  Index radix_, rest_, pitch_;
  Index sign_;
  AlignedVector<std::complex<Real>> twiddles_;
  TileTransform<Real> columns_;
};

}  // namespace perwatt::fft
