// Highway includes this once for each SIMD target, so it has no include guard.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace perwatt::nbody::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Returns 1/√x to 11 bits or more.
template <class Floats>
HWY_INLINE hn::Vec<Floats> rough_reciprocal_root(Floats d, hn::Vec<Floats> x) {
  const auto y = hn::ApproximateReciprocalSqrt(x);
  if constexpr (HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3) return y;
  const auto error = hn::NegMulAdd(hn::Mul(x, y), y, hn::Set(d, 1.0F));
  return hn::MulAdd(hn::Mul(y, hn::Set(d, 0.5F)), error, y);
}

/// Returns 1/√x to full precision, for x in the range of a float: y (1 − e)^(−1/2) by its series.
template <class Doubles>
HWY_INLINE hn::Vec<Doubles> reciprocal_root(Doubles d, hn::Vec<Doubles> x) {
  const hn::Rebind<float, Doubles> floats;
  const auto y = hn::PromoteTo(d, rough_reciprocal_root(floats, hn::DemoteTo(floats, x)));
  const auto e = hn::NegMulAdd(x, hn::Mul(y, y), hn::Set(d, 1.0));
  auto series = hn::MulAdd(e, hn::Set(d, 35.0 / 128), hn::Set(d, 5.0 / 16));
  series = hn::MulAdd(e, hn::MulAdd(e, series, hn::Set(d, 3.0 / 8)), hn::Set(d, 0.5));
  return hn::MulAdd(hn::Mul(y, e), series, y);
}

/// `inverse_cube` leaves out this factor, for the caller to apply once to a whole sum.
template <class Real>
constexpr Real cube_scale = sizeof(Real) == 4 ? Real(1.5) : Real(1);

/// Returns x^(−3/2) / cube_scale. In FP32 the cube is refined, not the root: y³ (5/3 − x y²) takes
/// two multiplications fewer than the cube of a Newton step.
template <class D>
HWY_INLINE hn::Vec<D> inverse_cube(D d, hn::Vec<D> x) {
  if constexpr (sizeof(hn::TFromD<D>) == 4) {
    const auto y = rough_reciprocal_root(d, x), square = hn::Mul(y, y);
    return hn::Mul(hn::Mul(y, square), hn::NegMulAdd(x, square, hn::Set(d, 5.0F / 3)));
  } else {
    const auto y = reciprocal_root(d, x);
    return hn::Mul(hn::Mul(y, y), y);
  }
}

template <class D>
HWY_INLINE hn::TFromD<D> total(D d, hn::Vec<D> v) {
  return hn::GetLane(hn::SumOfLanes(d, v));
}

}  // namespace perwatt::nbody::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
