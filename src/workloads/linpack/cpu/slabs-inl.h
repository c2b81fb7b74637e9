// Highway includes this once for each SIMD target, so it has no include guard.
#include <cmath>

#include "workloads/linpack/cpu/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace perwatt::linpack::HWY_NAMESPACE {

/// Slabs lie too far apart for the hardware's prefetcher.
constexpr Index slabs_ahead = 4;

template <class Real>
void update_slabs(Slabs<Real> slabs, Range source, Range target, const Real* u_transposed) {
  const Index depth = source.size();
  const Index touched = (target.end - source.begin) * strip<Real>();
  const Rows<const Real> u{u_transposed, depth};
  auto ahead = spread<Real>(touched, target.size() / tile_rows, depth);
  const bool is_shallow = ahead.step == 0 || ahead.step > cache_line<Real>;
  for (Index s = 0; s < slabs.count; ++s) {
    Real* slab = slabs.data + s * slabs.stride;
    const Real* l = slab + source.begin * strip<Real>();
    ahead.next = l + slabs.stride;
    if (is_shallow) prefetch(l + 2 * slabs.stride, touched);
    for (Index j = 0; j < target.size(); j += tile_rows) {
      subtract_tile<Real>(depth, u.from(j, 0), l,
                          {slab + (target.begin + j) * strip<Real>(), strip<Real>()}, ahead);
    }
  }
}

/// A new maximum is rare, so the common case is one comparison.
template <class Real>
HWY_INLINE void consider(Vector<Real> values, const Real* stored, Index row, Pivot& best) {
  if (HWY_LIKELY(hn::AllFalse(Tag<Real>{},
                              hn::Gt(hn::Abs(values), splat(static_cast<Real>(best.magnitude))))))
    return;
  for (Index lane = 0; lane < lanes<Real>(); ++lane) {
    if (std::abs(stored[lane]) > best.magnitude) best = {std::abs(stored[lane]), row + lane};
  }
}

template <class Real>
Pivot find_pivot(Slabs<Real> slabs, Index column) {
  Pivot best;
  for (Index s = 0; s < slabs.count; ++s) {
    const Real* entries = slabs.data + s * slabs.stride + column * strip<Real>();
    prefetch(entries + 2 * slabs_ahead * slabs.stride, strip<Real>());
    for (Index v = 0; v < strip<Real>(); v += lanes<Real>()) {
      consider(load(entries + v), entries + v, s * strip<Real>() + v, best);
    }
  }
  return best;
}

template <class Real, Index width>
HWY_INLINE Pivot eliminate_columns(Slabs<Real> slabs, Index column, const Real* HWY_RESTRICT u) {
  const Vector<Real> reciprocal = splat(1 / u[0]);
  Pivot best;
  for (Index s = 0; s < slabs.count; ++s) {
    Real* entries = slabs.data + s * slabs.stride + column * strip<Real>();
    prefetch(entries + slabs_ahead * slabs.stride, width * strip<Real>());
    for (Index v = 0; v < strip<Real>(); v += lanes<Real>()) {
      const Vector<Real> l = hn::Mul(load(entries + v), reciprocal);
      store(l, entries + v);
      for (Index j = 1; j < width; ++j) {
        Real* entry = entries + j * strip<Real>() + v;
        const Vector<Real> updated = hn::NegMulAdd(l, splat(u[j]), load(entry));
        store(updated, entry);
        if (j == 1) consider(updated, entry, s * strip<Real>() + v, best);
      }
    }
  }
  return best;
}

template <class Real, Index width = tile_rows>
Pivot eliminate(Slabs<Real> slabs, Range columns, const Real* u) {
  if constexpr (width > 1) {
    if (columns.size() < width) return eliminate<Real, width - 1>(slabs, columns, u);
  }
  return eliminate_columns<Real, width>(slabs, columns.begin, u);
}

template <class Real>
HWY_INLINE void transpose_two_by_two(Rows<const Real> from, Rows<Real> to) {
#if HWY_TARGET == HWY_SCALAR
  for (Index i = 0; i < 4; ++i) to[i % 2][i / 2] = from[i / 2][i % 2];
#else
  const hn::FixedTag<Real, 2> pair;
  const auto upper = hn::LoadU(pair, from[0]);
  const auto lower = hn::LoadU(pair, from[1]);
  hn::StoreU(hn::InterleaveLower(pair, upper, lower), pair, to[0]);
  hn::StoreU(hn::InterleaveUpper(pair, upper, lower), pair, to[1]);
#endif
}

/// Works in squares of a cache line, so that each line is read and written at one go.
template <class Real>
void transpose(Rows<const Real> from, Index rows, Index columns, Rows<Real> to) {
  const Index even_rows = rows / 2 * 2, even_columns = columns / 2 * 2;
  for (Index top = 0; top < even_rows; top += cache_line<Real>) {
    const Index bottom = HWY_MIN(top + cache_line<Real>, even_rows);
    for (Index j = 0; j < even_columns; j += 2) {
      for (Index i = top; i < bottom; i += 2) transpose_two_by_two(from.from(i, j), to.from(j, i));
    }
  }
  for (Index i = 0; even_columns < columns && i < rows; ++i)
    to[even_columns][i] = from[i][even_columns];
  for (Index j = 0; even_rows < rows && j < columns; ++j) to[j][even_rows] = from[even_rows][j];
}

}  // namespace perwatt::linpack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
