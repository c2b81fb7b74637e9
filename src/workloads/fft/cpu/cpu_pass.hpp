#pragma once

#include <optional>

#include "workloads/fft/cpu/tile_io.hpp"

namespace perwatt::fft {

/// One pass on the CPU. Threads share out its tiles, its rows or its pieces of real
/// post-processing.
template <class Real>
class CpuPass {
 public:
  using Complex = std::complex<Real>;
  using Location = typename TileIo<Real>::Location;

  CpuPass(const SimdKernels<Real>& simd, const Pass& pass)
      : simd_(simd),
        pass_(pass),
        in_(simd, pass, false),
        out_(simd, pass, true),
        lanes_(pass.shape.lanes > 0 ? pass.shape.lanes : rows_at_once(pass)),
        twiddle_roots_(std::max(pass.twiddle_length, Index{1}), pass.sign) {
    if (pass.is_real_pass) {
      const auto values = real_twiddles<Real>(pass.n, pass.sign, pass.n / 2 + 1);
      factors_.assign(values.begin(), values.end());
      pieces_ = divide_up(pass.n / 2 + 1, real_pass_piece);
    } else if (pass.shape.lanes == 0) {
      row_.emplace(simd, pass.n, pass.shape.radices, pass.sign);
    } else if (pass.n > 1) {
      tile_.emplace(simd, pass.shape.radices, pass.sign);
    }
    if (pass.loops[0].twiddle == 0) return;
    const Roots exact{pass.twiddle_length, pass.sign};
    for (Index k = 0; k < pass.n; ++k) {
      for (Index lane = 0; lane < lanes_; ++lane)
        factors_.emplace_back(exact(k * lane % pass.twiddle_length));
    }
  }

  /// Returns the size of one thread's scratch tile, with a second tile for copies.
  [[nodiscard]] static Index scratch_reals(const Pass& pass, const Shape& shape,
                                           Index vector_lanes) {
    if (pass.is_real_pass) return 0;
    if (shape.lanes > 0)
      return Index{2} * shape.lanes * (2 * pass.n + (pass.n > 1 ? shape.radices[0] : 0));
    return rows_at_once(pass) *
           (RowTransform<Real>::scratch_reals(vector_lanes, pass.n, shape.radices[0]) +
            (is_direct(pass) ? 0 : 2 * pass.n));
  }

  /// Does part `part` of `parts` of the work, for the indices `outer` of the outermost loop.
  void run(Real* from, Real* to, Range outer, Index part, Index parts, Real* scratch) const {
    const std::vector<Loop>& loops = pass_.loops;
    const auto range_of = [&](std::size_t level) {
      return level + 1 == loops.size() ? outer : Range{0, loops[level].count};
    };
    const Range lanes = range_of(0);
    const Index tiles = divide_up(lanes.size(), lanes_) * pieces_;
    Index items = tiles;
    for (std::size_t level = 1; level < loops.size(); ++level) items *= range_of(level).size();
    const Range own = Range{0, items}.part(part, parts);
    for (Index item = own.begin; item < own.end;) {
      Cursor at{{from, 0}, {to, 0}};
      Index rest = item / tiles;
      for (std::size_t level = 1; level < loops.size(); rest /= range_of(level++).size())
        at = at.moved(loops[level], range_of(level).begin + rest % range_of(level).size());
      for (Index tile = item % tiles; tile < tiles && item < own.end; ++tile, ++item) {
        const Index lane = lanes.begin + (pieces_ > 1 ? tile / pieces_ : tile * lanes_);
        const Cursor here = at.moved(loops[0], lane);
        const Index width = std::min(lanes_, lanes.end - lane);
        if (pass_.is_real_pass) {
          real_pass(here, pieces_ > 1 ? tile % pieces_ : 0);
        } else if (row_) {
          run_rows(here, width, scratch);
        } else {
          run_tile(here, width, scratch);
        }
      }
    }
  }

 private:
  static constexpr Index real_pass_piece = 2048;

  struct Cursor {
    Location in, out;
    Index twiddle = 0;

    [[nodiscard]] Cursor moved(const Loop& loop, Index by) const {
      return {{in.line + by * loop.in.offset, in.position + by * loop.in.position},
              {out.line + by * loop.out.offset, out.position + by * loop.out.position},
              twiddle + by * loop.twiddle};
    }
  };

  static bool is_direct(const Pass& pass) {
    return pass.in.is_plain && pass.out.is_plain && pass.point_stride(false) == 2 &&
           pass.point_stride(true) == 2;
  }
  static Index rows_at_once(const Pass& pass) {
    return is_direct(pass) && !pass.is_real_pass ? std::max<Index>(4096 / sizeof(Real) / pass.n, 1)
                                                 : 1;
  }

  void run_rows(const Cursor& at, Index count, Real* scratch) const {
    const Strided<Real> copy{
        scratch + RowTransform<Real>::scratch_reals(simd_.lanes, pass_.n, pass_.shape.radices[0]),
        2};
    const bool reads_directly = in_.has_adjacent_points(),
               writes_directly = out_.has_adjacent_points();
    if (!reads_directly) in_.template move<false>(at.in, copy, {0, pass_.n}, 1);
    row_->run({reads_directly ? in_.rows_at(at.in).data : copy.data, pass_.lane_stride(false)},
              {writes_directly ? out_.rows_at(at.out).data : copy.data, pass_.lane_stride(true)},
              count, scratch, reads_directly && pass_.shape.prefetches);
    if (!writes_directly) out_.template move<true>(at.out, copy, {0, pass_.n}, 1);
  }

  void run_tile(const Cursor& at, Index width, Real* scratch) const {
    const Index pitch = 2 * lanes_, whole = (width + simd_.lanes - 1) & -simd_.lanes;
    const Strided<Real> copy{scratch, pitch}, spare{scratch + pass_.n * pitch, pitch};
    const bool fits_vectors =
        tile_ && (width == whole || (width > simd_.lanes && pass_.shape.radices.size() > 1));
    const bool reads_directly = fits_vectors && in_.has_tile_rows() && pass_.shape.padding == 0;
    const bool writes_directly = fits_vectors && out_.has_tile_rows() && pass_.twiddle_length == 0;
    const Strided<Real> result = writes_directly ? out_.rows_at(at.out) : copy;
    const Strided<Real> source = in_.rows_at(at.in);
    const Strided<const Real> ahead{pass_.shape.prefetches ? source.data + pitch : nullptr,
                                    source.pitch};
    if (reads_directly) {
      tile_->run({source.data, source.pitch}, result, width, spare, ahead);
    } else {
      // Lanes past the width would be stale, and might be slow denormals.
      if (width < whole) std::fill_n(copy.data, pass_.n * pitch, Real{0});
      in_.template move<false>(at.in, copy, {0, pass_.n}, width);
      if (tile_)
        tile_->run({copy.data, pitch}, result, writes_directly ? width : whole, spare, ahead);
    }
    if (!writes_directly) write_out(at, copy, width, whole);
  }

  /// Twiddles and stores a few rows at a time, so that they stay in L1 between the two steps.
  void write_out(const Cursor& at, Strided<Real> tile, Index width, Index whole) const {
    constexpr Index band = 32;
    if (pass_.twiddle_length == 0)
      return out_.template move<true>(at.out, tile, {0, pass_.n}, width);
    for (Index top = 0; top < pass_.n; top += band) {
      const Range rows{top, std::min(top + band, pass_.n)};
      Complex scalars[band];
      for (Index k = rows.begin; k < rows.end; ++k)
        scalars[k - top] = twiddle_roots_(k * at.twiddle);
      if (!factors_.empty() && out_.has_adjacent_points() && width == lanes_ &&
          rows.size() % simd_.lanes == 0) {
        simd_.twiddle_transposed({.from = tile.data + top * tile.pitch,
                                  .from_pitch = tile.pitch,
                                  .to = out_.rows_at(at.out).data + 2 * top,
                                  .to_pitch = pass_.lane_stride(true),
                                  .rows = rows.size(),
                                  .columns = width},
                                 scalars, &factors_[top * lanes_]);
        continue;
      }
      simd_.twiddle({.to = tile.data + top * tile.pitch,
                     .to_pitch = tile.pitch,
                     .rows = rows.size(),
                     .columns = factors_.empty() ? whole : lanes_},
                    scalars, factors_.empty() ? nullptr : &factors_[top * lanes_]);
      out_.template move<true>(at.out, tile, rows, width);
    }
  }

  void real_pass(const Cursor& at, Index piece) const {
    const Index n = pass_.n, in_stride = pass_.in.stride, out_stride = pass_.out.stride;
    const bool is_forward = pass_.sign < 0;
    const Real scale = is_forward ? 0.5 : 1;
    const Real* from = at.in.line;
    const auto get = [&](Index k) { return Complex{from[k * in_stride], from[k * in_stride + 1]}; };
    const auto put = [&](Index k, Complex value) {
      at.out.line[k * out_stride] = value.real();
      at.out.line[k * out_stride + 1] = value.imag();
    };
    Range pairs{std::max(piece * real_pass_piece, Index{1}),
                std::min((piece + 1) * real_pass_piece, n / 2 + 1)};
    if (piece == 0) {
      const Real a = from[0], b = from[is_forward ? 1 : n * in_stride];
      put(0, {a + b, is_forward ? 0 : a - b});
      if (is_forward) put(n, a - b);
    }
    if (in_stride == 2 && out_stride == 2 && pairs.size() >= simd_.lanes)
      return simd_.real_pass(from, at.out.line, n, pairs, factors_.data(), scale);
    for (Index k = pairs.begin; k < pairs.end; ++k) {
      const Complex a = get(k), b = std::conj(get(n - k)), even = (a + b) * scale,
                    odd = times(a - b, factors_[k]);
      put(k, even + odd);
      put(n - k, std::conj(even - odd));
    }
  }

  const SimdKernels<Real>& simd_;
  Pass pass_;
  TileIo<Real> in_, out_;
  Index lanes_;
  Index pieces_ = 1;
  std::optional<RowTransform<Real>> row_;
  std::optional<TileTransform<Real>> tile_;
  Roots<double> twiddle_roots_;
  /// The twiddles of a real pass, or those of each point and lane relative to the tile's first
  /// lane.
  AlignedVector<Complex> factors_;
};

}  // namespace perwatt::fft
