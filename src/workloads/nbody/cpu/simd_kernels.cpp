#include "workloads/nbody/cpu/simd_kernels.hpp"

#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workloads/nbody/cpu/simd_kernels.cpp"
#include <hwy/foreach_target.h>

#include "workloads/nbody/cpu/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace perwatt::nbody::HWY_NAMESPACE {

/// a = Σ m d / r³, and its derivative Σ m (u − 3 (d·u) d / r²) / r³.
ForceAndJerk force_and_jerk(const MovingSources& sources, Index target) {
  const hn::ScalableTag<double> d;
  const auto lanes = static_cast<Index>(hn::Lanes(d));
  auto ax = hn::Zero(d), ay = ax, az = ax, jx = ax, jy = ax, jz = ax, depth = ax;
  auto from_target = hn::Iota(d, -static_cast<double>(target));
  for (Index j = 0; j < sources.count; j += lanes) {
    const auto apart = [&](const double* values) HWY_ATTR {
      return hn::Sub(hn::LoadU(d, values + j), hn::Set(d, values[target]));
    };
    const auto dx = apart(sources.position[0]), dy = apart(sources.position[1]),
               dz = apart(sources.position[2]);
    const auto ux = apart(sources.velocity[0]), uy = apart(sources.velocity[1]),
               uz = apart(sources.velocity[2]);
    const auto softening = hn::Set(d, sources.softening_squared);
    const auto inverse =
        reciprocal_root(d, hn::MulAdd(dz, dz, hn::MulAdd(dy, dy, hn::MulAdd(dx, dx, softening))));
    const auto mass =
        hn::IfThenZeroElse(hn::Eq(from_target, hn::Zero(d)), hn::LoadU(d, sources.mass + j));
    const auto square = hn::Mul(inverse, inverse), well = hn::Mul(mass, inverse),
               pull = hn::Mul(well, square);
    const auto approach = hn::Mul(hn::Mul(hn::Set(d, -3.0), square),
                                  hn::MulAdd(dz, uz, hn::MulAdd(dy, uy, hn::Mul(dx, ux))));
    ax = hn::MulAdd(pull, dx, ax);
    jx = hn::MulAdd(pull, hn::MulAdd(approach, dx, ux), jx);
    ay = hn::MulAdd(pull, dy, ay);
    jy = hn::MulAdd(pull, hn::MulAdd(approach, dy, uy), jy);
    az = hn::MulAdd(pull, dz, az);
    jz = hn::MulAdd(pull, hn::MulAdd(approach, dz, uz), jz);
    depth = hn::Add(depth, well);
    from_target = hn::Add(from_target, hn::Set(d, static_cast<double>(lanes)));
  }
  return {{total(d, ax), total(d, ay), total(d, az)},
          {total(d, jx), total(d, jy), total(d, jz)},
          total(d, depth)};
}

template <class Real>
SimdKernels<Real> kernels_for() {
  return {interact<Real>, force_and_jerk};
}

}  // namespace perwatt::nbody::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#define PERWATT_WORKLOAD nbody
#include "backends/cpu/dispatch-inl.h"
