// Highway includes this once for each SIMD target, so it has no include guard.
#include <algorithm>
#include <utility>

#include "workloads/nbody/cpu/roots-inl.h"
#include "workloads/nbody/cpu/simd_kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace perwatt::nbody::HWY_NAMESPACE {

/// A tile of sources in the first cache, which the targets pass over one after the other. Each
/// group of it is a vector of x, y, z and m, and for the third law four more of reactions.
template <class Real, bool mutual, bool potential>
class Tile {
 public:
  explicit Tile(const TileJob<Real>& job)
      : values_(job.tile),
        job_(job),
        groups_(std::max<Index>(round_up(divide_up(job.source_count, lanes()), 2), 4)) {
    std::fill_n(values_, groups_ * stride(), Real{0});
    for (Index j = 0; j < job.source_count; ++j) {
      const Quad<Real>& source = job.sources[j];
      at(j, 0) = source.x;
      at(j, 1) = source.y;
      at(j, 2) = source.z;
      at(j, 3) = source.w;
    }
  }

  void run() {
    for (Index i = 0; i < job_.target_count; ++i) {
      const Index self = job_.targets_offset + i;
      const bool hides_self = potential && self >= 0 && self < job_.source_count;
      if (hides_self) at(self, 3) = 0;
      if (job_.is_pipelined && !potential) {
        pass<true>(i);
      } else {
        pass<false>(i);
      }
      if (hides_self) at(self, 3) = job_.sources[self].w;
    }
    constexpr double scale = cube_scale<Real>;
    for (Index j = 0; mutual && j < job_.source_count; ++j)
      job_.source_sums[j] = {scale * at(j, 4), scale * at(j, 5), scale * at(j, 6),
                             scale * at(j, 7)};
  }

 private:
  using D = hn::ScalableTag<Real>;
  using V = hn::Vec<D>;

  static HWY_INLINE Index lanes() { return static_cast<Index>(hn::Lanes(D{})); }
  static HWY_INLINE Index stride() { return (mutual ? 8 : 4) * lanes(); }
  static HWY_INLINE V load(const Real* group, Index part) {
    return hn::Load(D{}, group + part * lanes());
  }
  static HWY_INLINE void add_to(Real* group, Index part, V a, V b) {
    hn::Store(hn::MulAdd(a, b, load(group, part)), D{}, group + part * lanes());
  }
  Real& at(Index j, Index part) {
    return values_[j / lanes() * stride() + part * lanes() + j % lanes()];
  }

  static HWY_INLINE V squared_distance(const Real* group, V x, V y, V z, V softening) {
    const V dx = hn::Sub(x, load(group, 0)), dy = hn::Sub(y, load(group, 1)),
            dz = hn::Sub(z, load(group, 2));
    return hn::MulAdd(dz, dz, hn::MulAdd(dy, dy, hn::MulAdd(dx, dx, softening)));
  }

  static HWY_INLINE void pull(Real* group, V cube, V x, V y, V z, V mass, V& ax, V& ay, V& az) {
    const V dx = hn::Sub(x, load(group, 0)), dy = hn::Sub(y, load(group, 1)),
            dz = hn::Sub(z, load(group, 2));
    const V on_target = hn::Mul(cube, load(group, 3));
    ax = hn::NegMulAdd(on_target, dx, ax);
    ay = hn::NegMulAdd(on_target, dy, ay);
    az = hn::NegMulAdd(on_target, dz, az);
    if constexpr (mutual) {
      const V on_source = hn::Mul(cube, mass);
      add_to(group, 4, on_source, dx);
      add_to(group, 5, on_source, dy);
      add_to(group, 6, on_source, dz);
    }
  }

  /// A pair's chain of instructions is longer than some CPUs can look ahead. The pipelined form
  /// therefore finds distances four groups ahead of the sums and cubes two ahead, at the price of
  /// subtracting twice. Both forms give the same bits.
  template <bool pipelined>
  HWY_INLINE void pass(Index i) {
    const D d;
    const Quad<Real>& target = job_.targets[i];
    const V x = hn::Set(d, target.x), y = hn::Set(d, target.y), z = hn::Set(d, target.z);
    const V mass = hn::Set(d, target.w), softening = hn::Set(d, job_.softening_squared);
    V ax = hn::Zero(d), ay = ax, az = ax, depth = ax;
    const auto distance = [&](const Real* group)
                              HWY_ATTR { return squared_distance(group, x, y, z, softening); };
    const auto sum = [&](Real* group, V cube)
                         HWY_ATTR { pull(group, cube, x, y, z, mass, ax, ay, az); };
    const Index step = stride();
    Real *group = values_, *const end = group + groups_ * step;
    if constexpr (pipelined) {
      V cube0 = inverse_cube(d, distance(group)), cube1 = inverse_cube(d, distance(group + step));
      V square0 = distance(group + 2 * step), square1 = distance(group + 3 * step);
      for (; group < end - 4 * step; group += 2 * step) {
        sum(group, cube0);
        cube0 = inverse_cube(d, square0);
        square0 = distance(group + 4 * step);
        HWY_FENCE;  // Or the compiler keeps the differences, for which there are no registers.
        sum(group + step, cube1);
        cube1 = inverse_cube(d, square1);
        square1 = distance(group + 5 * step);
        HWY_FENCE;
      }
      sum(group, cube0);
      sum(group + step, cube1);
      sum(group + 2 * step, inverse_cube(d, square0));
      sum(group + 3 * step, inverse_cube(d, square1));
    } else {
      for (; group < end; group += step) {
        const V square = distance(group), cube = inverse_cube(d, square);
        sum(group, cube);
        if constexpr (potential) depth = hn::MulAdd(hn::Mul(cube, square), load(group, 3), depth);
        if constexpr (potential && mutual) add_to(group, 7, hn::Mul(cube, square), mass);
      }
    }
    constexpr double scale = cube_scale<Real>;
    Quad<double>& sums = job_.target_sums[i];
    sums.x += scale * total(d, ax);
    sums.y += scale * total(d, ay);
    sums.z += scale * total(d, az);
    if constexpr (potential) sums.w += scale * total(d, depth);
  }

  Real* const values_;
  const TileJob<Real> job_;
  const Index groups_;
};

template <class Real>
void interact(const TileJob<Real>& job) {
  const bool is_mutual = job.source_sums != nullptr;
  if (is_mutual && job.potential) return Tile<Real, true, true>{job}.run();
  if (is_mutual) return Tile<Real, true, false>{job}.run();
  if (job.potential) return Tile<Real, false, true>{job}.run();
  Tile<Real, false, false>{job}.run();
}

}  // namespace perwatt::nbody::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
