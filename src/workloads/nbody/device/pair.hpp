// The pair interaction of every back end but cpu, and the order in which its terms are added.
#pragma once

#include <cmath>

#include "workloads/nbody/engine.hpp"

#define PERWATT_PRAGMA(...) _Pragma(#__VA_ARGS__)
#if defined(__clang__) || defined(__NVCC__) || defined(__NVCOMPILER)
#define PERWATT_UNROLL PERWATT_PRAGMA(unroll)
#elif defined(PERWATT_VECTORISED_TARGETS)
// GCC vectorises a loop over targets only while it is still a loop.
#define PERWATT_UNROLL PERWATT_PRAGMA(GCC unroll 1)
#else
#define PERWATT_UNROLL PERWATT_PRAGMA(GCC unroll 32)
#endif

namespace perwatt::nbody {

/// Sources are summed in runs of this length, and then the runs' sums. One long sum in FP32 would
/// lose a digit. Arrays of bodies are padded with massless ones to a multiple of `padding`.
constexpr int run_length = 256;
constexpr int padding = 2048;

/// These serve the models that have no mathematical functions of their own.
struct StandardFunctions {
  template <class Real>
  static PERWATT_DEVICE Real fused(Real a, Real b, Real c) {
    return std::fma(a, b, c);
  }
  template <class Real>
  static PERWATT_DEVICE Real reciprocal_root(Real x) {
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
    return rsqrt(x);
#else
    return 1 / std::sqrt(x);
#endif
  }
};

/// The arithmetic of one target at a time. `Functions` has the model's fused and reciprocal_root.
template <class RealType, class Functions>
struct ScalarMath {
  using Real = RealType;
  using Value = Real;
  static constexpr int width = 1;

  static PERWATT_DEVICE Value all(Real x) { return x; }
  static PERWATT_DEVICE Real lane(Value value, int /*which*/) { return value; }
  static PERWATT_DEVICE Value with_lane(Value /*value*/, int /*which*/, Real x) { return x; }
  static PERWATT_DEVICE Value multiply_add(Value a, Value b, Value c) {
    return Functions::fused(a, b, c);
  }
  static PERWATT_DEVICE Value reciprocal_root(Value x) { return Functions::reciprocal_root(x); }
};

template <class Math>
struct Separation {
  using Value = typename Math::Value;

  Value dx, dy, dz, inverse_distance;

  PERWATT_DEVICE Separation(Value x, Value y, Value z, const Quad<typename Math::Real>& source,
                            typename Math::Real softening_squared)
      : dx(Math::all(source.x) - x), dy(Math::all(source.y) - y), dz(Math::all(source.z) - z) {
    Value squared = Math::multiply_add(dx, dx, Math::all(softening_squared));
    squared = Math::multiply_add(dy, dy, squared);
    inverse_distance = Math::reciprocal_root(Math::multiply_add(dz, dz, squared));
  }

  [[nodiscard]] PERWATT_DEVICE Value inverse_cube() const {
    return inverse_distance * inverse_distance * inverse_distance;
  }
};

/// Quads by component, which suits both registers and vector units.
template <class Math, int count>
struct Quads {
  using Real = typename Math::Real;
  static constexpr int values = count / Math::width;

  typename Math::Value x[values], y[values], z[values], w[values];

  [[nodiscard]] PERWATT_DEVICE Quad<Real> get(int which) const {
    const int v = which / Math::width, lane = which % Math::width;
    return {Math::lane(x[v], lane), Math::lane(y[v], lane), Math::lane(z[v], lane),
            Math::lane(w[v], lane)};
  }

  PERWATT_DEVICE void set(int which, const Quad<Real>& quad) {
    const int v = which / Math::width, lane = which % Math::width;
    x[v] = Math::with_lane(x[v], lane, quad.x);
    y[v] = Math::with_lane(y[v], lane, quad.y);
    z[v] = Math::with_lane(z[v], lane, quad.z);
    w[v] = Math::with_lane(w[v], lane, quad.w);
  }

  /// Adds the pull m d / r³ to value `v`, and the depth m / r if there is to be a `potential`.
  template <bool potential>
  PERWATT_DEVICE void add(int v, const Separation<Math>& to, typename Math::Value mass) {
    const auto pull = mass * to.inverse_cube();
    x[v] = Math::multiply_add(pull, to.dx, x[v]);
    y[v] = Math::multiply_add(pull, to.dy, y[v]);
    z[v] = Math::multiply_add(pull, to.dz, z[v]);
    if constexpr (potential) w[v] = Math::multiply_add(mass, to.inverse_distance, w[v]);
  }
};

/// Returns a source's mass for each of the targets in a value, which are `stride` apart. It is zero
/// for the target that is the source itself, which lies `offset` after the first.
template <class Math>
PERWATT_DEVICE typename Math::Value mass_on_others(typename Math::Real mass, int offset,
                                                   int stride) {
  auto masses = Math::all(mass);
  for (int lane = 0; lane < Math::width; ++lane)
    masses = Math::with_lane(masses, lane, offset == lane * stride ? 0 : mass);
  return masses;
}

/// One launch of the one-sided kernel. The sources are cut into slices, so that few targets still
/// fill a device; the sums of slice s go to `sums + s * padded_targets`.
template <class Real>
struct ForceJob {
  const Quad<Real>* targets;
  const Quad<Real>* sources;
  Quad<Real>* sums;
  int target_count;
  int padded_targets;
  /// Both of these are multiples of `run_length`.
  int source_count;
  int slice_length;
  Real softening_squared;

  [[nodiscard]] int slices() const {
    return static_cast<int>(divide_up(source_count, slice_length));
  }
  [[nodiscard]] PERWATT_DEVICE int slice_end(int slice) const {
    const int left = source_count - slice * slice_length;
    return slice * slice_length + (left < slice_length ? left : slice_length);
  }
};

/// The targets of one thread, `stride` apart from `first` on, and the forces on them so far.
template <class Math, int count, int unroll, bool potential>
class Targets {
 public:
  using Real = typename Math::Real;
  static constexpr int size = count;

  PERWATT_DEVICE Targets(const ForceJob<Real>& job, int first, int stride)
      : job_(job), first_(first), stride_(stride) {
    PERWATT_UNROLL
    for (int t = 0; t < count; ++t) bodies_.set(t, job.targets[first + t * stride]);
  }

  /// `run` is a copy of the sources from `index` on. The threads that share it hold `near`.
  PERWATT_DEVICE void add_run(const Quad<Real>* run, int index, Range near) {
    const bool may_hold_self = potential && job_.sources == job_.targets && index < near.end &&
                               near.begin < index + run_length;
    Quads<Math, count> sums{};
    if (may_hold_self) {
      for (int j = 0; j < run_length; ++j) add_source<true>(run[j], index + j, sums);
    } else {
      for (int j = 0; j < run_length; j += unroll) {
        PERWATT_UNROLL
        for (int u = 0; u < unroll; ++u) add_source<false>(run[j + u], 0, sums);
      }
    }
    PERWATT_UNROLL
    for (int t = 0; t < count; ++t) totals_.set(t, totals_.get(t) + sums.get(t));
  }

  PERWATT_DEVICE void store(int slice) {
    Quad<Real>* sums = job_.sums + Index{slice} * job_.padded_targets + first_;
    PERWATT_UNROLL
    for (int t = 0; t < count; ++t) sums[Index{t} * stride_] = totals_.get(t);
  }

 private:
  template <bool may_be_self>
  PERWATT_DEVICE void add_source(const Quad<Real>& place, int index,
                                 Quads<Math, count>& sums) const {
    const Quad<Real> source = place;
    PERWATT_UNROLL
    for (int v = 0; v < count / Math::width; ++v) {
      const auto mass =
          may_be_self
              ? mass_on_others<Math>(source.w, index - first_ - v * Math::width * stride_, stride_)
              : Math::all(source.w);
      sums.template add<potential>(
          v, {bodies_.x[v], bodies_.y[v], bodies_.z[v], source, job_.softening_squared}, mass);
    }
  }

  const ForceJob<Real> job_;
  const int first_;
  const int stride_;
  Quads<Math, count> bodies_{};
  Quads<Math, count> totals_{};
};

/// Where a thread stands in a launch of the one-sided kernel.
struct BlockThread {
  int slice, block, thread, threads;
};

/// One thread's part of the one-sided kernel, in any model with blocks. The block copies its slice
/// of the sources through `tile`, which is in shared memory, and meets at `barrier`.
template <class Kernel, class Real, class Barrier>
PERWATT_DEVICE void block_forces(const ForceJob<Real>& job, BlockThread at, Quad<Real>* tile,
                                 int tile_length, Barrier barrier) {
  const int first = at.block * at.threads * Kernel::size, end = job.slice_end(at.slice);
  Kernel targets{job, first + at.thread, at.threads};
  for (int start = at.slice * job.slice_length; start < end; start += tile_length) {
    const int length = tile_length < end - start ? tile_length : end - start;
    barrier();
    for (int j = at.thread; j < length; j += at.threads) tile[j] = job.sources[start + j];
    barrier();
    for (int j = 0; j < length; j += run_length)
      targets.add_run(tile + j, start + j, {first, first + at.threads * Kernel::size});
  }
  targets.store(at.slice);
}

}  // namespace perwatt::nbody
