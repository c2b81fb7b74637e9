// Highway includes this once for each SIMD target, so it has no include guard.
#include "backends/cpu/registers-inl.h"
#include "workloads/spmv/cpu/simd_kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace perwatt::spmv::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The slice size C is two vectors. A larger one would have more padding and fewer runs.
template <class Real>
using HalfTag = hn::CappedTag<Real, 8>;
template <class Real>
using Half = hn::Vec<HalfTag<Real>>;

template <class Real>
HWY_INLINE Index half_slice() {
  return static_cast<Index>(hn::Lanes(HalfTag<Real>{}));
}

/// This uses single loads, since gather instructions are slower on AMD's cores and patched Intel
/// ones.
template <class Real, class Offset>
HWY_INLINE Half<Real> gather(const Real* x, const Offset* offsets) {
  HWY_ALIGN Real lanes[8];
  for (Index lane = 0; lane < half_slice<Real>(); ++lane) lanes[lane] = x[offsets[lane]];
  return hn::Load(HalfTag<Real>{}, lanes);
}

template <class Real>
HWY_INLINE Half<Real> load_counts(const std::uint8_t* counts) {
  const HalfTag<Real> d;
  const auto whole = hn::PromoteTo(hn::Rebind<std::int32_t, HalfTag<Real>>{},
                                   hn::LoadU(hn::Rebind<std::uint8_t, HalfTag<Real>>{}, counts));
  if constexpr (sizeof(Real) == 4) {
    return hn::ConvertTo(d, whole);
  } else {
    return hn::PromoteTo(d, whole);
  }
}

template <class Real>
HWY_INLINE void add_step(const SellArrays<Real>& a, Index step, Half<Real> low_x, Half<Real> high_x,
                         Half<Real>& low, Half<Real>& high) {
  const Real* values = a.values + a.planes.place_of(step, 2 * half_slice<Real>());
  low = hn::MulAdd(hn::Load(HalfTag<Real>{}, values), low_x, low);
  high = hn::MulAdd(hn::Load(HalfTag<Real>{}, values + half_slice<Real>()), high_x, high);
}

template <class Real>
HWY_INLINE void add_runs(const SellArrays<Real>& a, const Slice& slice, const Real* x,
                         Half<Real>& low, Half<Real>& high) {
  const HalfTag<Real> d;
  const auto* columns = reinterpret_cast<const Column*>(a.indices + slice.first_index);
  for (Index step = 0; step < slice.width; ++step) {
    const Real* run = x + columns[step];
    add_step(a, slice.first_step + step, hn::LoadU(d, run), hn::LoadU(d, run + half_slice<Real>()),
             low, high);
  }
}

template <class Offset, class Real>
HWY_INLINE void add_gathered(const SellArrays<Real>& a, Index s, const Real* x, Half<Real>& low,
                             Half<Real>& high) {
  const HalfTag<Real> d;
  const Slice& slice = a.slices[s];
  const Index half = half_slice<Real>(), padded = slice.first_step + slice.full_steps;
  const auto* offsets = reinterpret_cast<const Offset*>(a.indices + slice.first_index);
  for (Index step = slice.first_step; step < padded; ++step, offsets += 2 * half)
    add_step(a, step, gather(x, offsets), gather(x, offsets + half), low, high);
  if (slice.full_steps == slice.width) return;
  const std::uint8_t* extra = a.extra_steps + s * 2 * half;
  const auto low_extra = load_counts<Real>(extra), high_extra = load_counts<Real>(extra + half);
  for (Index step = 0; step < slice.width - slice.full_steps; ++step, offsets += 2 * half) {
    const auto done = hn::Set(d, static_cast<Real>(step));
    add_step(a, padded + step, hn::IfThenElseZero(hn::Lt(done, low_extra), gather(x, offsets)),
             hn::IfThenElseZero(hn::Lt(done, high_extra), gather(x, offsets + half)), low, high);
  }
}

template <class Real>
HWY_INLINE void finish_neighbours(const Product<Real>& product, Index row, Half<Real> sums) {
  const HalfTag<Real> d;
  sums = hn::Mul(hn::Set(d, product.alpha), sums);
  if (product.beta != 0)
    sums = hn::MulAdd(hn::Set(d, product.beta), hn::LoadU(d, product.y + row), sums);
  hn::StoreU(sums, d, product.y + row);
}

template <class Real>
HWY_INLINE void finish_slice(const Slice& slice, const std::uint16_t* row_offsets,
                             const Product<Real>& product, Half<Real> low, Half<Real> high) {
  const HalfTag<Real> d;
  if (slice.destination == Destination::neighbours) {
    finish_neighbours(product, slice.row, low);
    finish_neighbours(product, slice.row + half_slice<Real>(), high);
  } else if (slice.destination == Destination::listed) {
    HWY_ALIGN Real sums[16]{};
    hn::Store(low, d, sums);
    hn::Store(high, d, sums + half_slice<Real>());
    for (Index lane = 0; lane < slice.listed; ++lane)
      product.finish(slice.row + row_offsets[lane], sums[lane]);
  } else {
    const Real sum = hn::GetLane(hn::SumOfLanes(d, hn::Add(low, high)));
    if (slice.destination == Destination::long_row) return product.finish(slice.row, sum);
    product.piece_sums[slice.row] = sum;
  }
}

template <class Real>
void multiply_slices(SellArrays<Real> a, Range slices, Product<Real> product) {
  const Index slice_size = 2 * half_slice<Real>();
  for (Index s = slices.begin; s < slices.end; ++s) {
    const Slice& slice = a.slices[s];
    auto low = hn::Zero(HalfTag<Real>{}), high = low;
    if (slice.indexing == Indexing::run) {
      add_runs(a, slice, product.x, low, high);
    } else if (slice.indexing == Indexing::narrow) {
      add_gathered<std::uint16_t>(a, s, product.x + slice.first_column, low, high);
    } else {
      add_gathered<Column>(a, s, product.x, low, high);
    }
    finish_slice(slice, a.row_offsets + s * slice_size, product, low, high);
  }
}

}  // namespace perwatt::spmv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
