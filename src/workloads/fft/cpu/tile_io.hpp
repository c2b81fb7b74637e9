#pragma once

#include <algorithm>
#include <utility>

#include "workloads/fft/cpu/tile_transform.hpp"
#include "workloads/fft/tables.hpp"

namespace perwatt::fft {

/// Copies transforms between the input or output of a pass and the columns of a tile.
template <class Real>
class TileIo {
 public:
  using Complex = std::complex<Real>;

  /// Where the first transform of a tile starts.
  struct Location {
    Real* line;
    Index position;
  };

  TileIo(const SimdKernels<Real>& simd, const Pass& pass, bool at_output)
      : simd_(simd),
        io_(at_output ? pass.out : pass.in),
        lane_(at_output ? pass.loops[0].out : pass.loops[0].in),
        length_(pass.length),
        lane_stride_(pass.lane_stride(at_output)),
        point_stride_(pass.point_stride(at_output)) {
    if (io_.table != Table::none) table_ = table_values<Real>(pass, io_.table);
  }

  [[nodiscard]] Strided<Real> rows_at(Location place) const {
    return {place.line + place.position * io_.stride, point_stride_};
  }
  /// These say whether a tile's rows, or a single transform, can be used without a copy.
  [[nodiscard]] bool has_tile_rows() const { return io_.is_plain && lane_stride_ == 2; }
  [[nodiscard]] bool has_adjacent_points() const { return io_.is_plain && point_stride_ == 2; }

  /// Copies some `points` of `width` transforms into the tile or, if it `stores`, out of it.
  template <bool stores>
  void move(Location place, Strided<Real> tile, Range points, Index width) const {
    place.position += points.begin * io_.step;
    tile.data += points.begin * tile.pitch;
    Real* first = rows_at(place).data;
    const Index count = points.size();
    const bool is_complex = io_.form == Form::complex && io_.stride == 2;
    if (is_complex && tile.pitch == 2 && io_.step == 1 && width == 1)
      return move_run<stores>(first, tile.data, place.position, count);
    if (has_tile_rows() || has_adjacent_points()) {
      const bool transposes = !has_tile_rows();
      BlockJob<Real> job{.from = tile.data,
                         .from_pitch = tile.pitch,
                         .to = first,
                         .to_pitch = transposes ? lane_stride_ : point_stride_,
                         .rows = count,
                         .columns = width};
      if (!stores) {
        job.from = std::exchange(job.to, tile.data);
        std::swap(job.from_pitch, job.to_pitch);
        if (transposes) std::swap(job.rows, job.columns);
      }
      const auto kernel = transposes ? simd_.transpose : simd_.copy;
      return kernel(job);
    }
    const bool has_runs = is_complex && lane_.position == 1;
    for (Index i = 0; has_runs && i < count; ++i)
      move_run<stores>(first + i * point_stride_, tile.data + i * tile.pitch,
                       place.position + i * io_.step, width);
    for (Index i = 0; !has_runs && i < count; ++i) {
      auto* row = reinterpret_cast<Complex*>(tile.data + i * tile.pitch);
      for (Index lane = 0; lane < width; ++lane) {
        const Location one{place.line + lane * lane_.offset,
                           place.position + i * io_.step + lane * lane_.position};
        if (stores) put(one, row[lane]);
        if (!stores) row[lane] = get(one);
      }
    }
  }

 private:
  /// Copies `count` adjacent positions.
  template <bool stores>
  void move_run(Real* outside, Real* inside, Index position, Index count) const {
    const Index kept = std::clamp(io_.limit - position, Index{0}, count);
    Real *from = stores ? inside : outside, *to = stores ? outside : inside;
    if (table_.empty()) {
      std::copy_n(from, 2 * kept, to);
    } else {
      simd_.multiply(from, table_.data() + position, to, kept);
    }
    if (!stores) std::fill(to + 2 * kept, to + 2 * count, Real{0});
  }

  [[nodiscard]] Complex get(Location place) const {
    if (place.position >= io_.limit) return 0;
    const bool is_hermitian = io_.form == Form::hermitian,
               is_mirrored = is_hermitian && 2 * place.position > length_;
    const Real* parts =
        place.line + (is_mirrored ? length_ - place.position : place.position) * io_.stride;
    // The imaginary parts that a real signal's spectrum cannot have are ignored.
    const bool is_real = io_.form == Form::real ||
                         (is_hermitian && (place.position == 0 || 2 * place.position == length_));
    const Complex value{parts[0], is_real ? 0 : is_mirrored ? -parts[1] : parts[1]};
    return table_.empty() ? value : times(value, table_[place.position]);
  }

  void put(Location place, Complex value) const {
    if (place.position >= io_.limit) return;
    if (!table_.empty()) value = times(value, table_[place.position]);
    Real* parts = place.line + place.position * io_.stride;
    parts[0] = value.real();
    if (io_.form != Form::real) parts[1] = value.imag();
  }

  const SimdKernels<Real>& simd_;
  IoDescriptor io_;
  Loop::Side lane_;
  Index length_, lane_stride_, point_stride_;
  std::vector<Complex> table_;
};

}  // namespace perwatt::fft
