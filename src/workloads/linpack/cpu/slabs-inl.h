// Compiled once for each SIMD target, so the include guard toggles.
#if defined(PERWATT_SLABS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PERWATT_SLABS_INL_H
#undef PERWATT_SLABS_INL_H
#else
#define PERWATT_SLABS_INL_H
#endif

#include <cmath>

#include "workloads/linpack/cpu/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace perwatt::linpack::HWY_NAMESPACE {

/// Slabs lie too far apart for the hardware's prefetcher.
constexpr Index slabs_ahead = 4;

inline void update_slabs(Slabs slabs, Range source, Range target, const double* u_transposed) {
  const Index depth = source.size();
  const Index touched = (target.end - source.begin) * strip();
  const Rows<const double> u{u_transposed, depth};
  Ahead ahead = spread(nullptr, touched, target.size() / tile_rows, depth);
  const bool is_shallow = ahead.step == 0 || ahead.step > cache_line;
  for (Index s = 0; s < slabs.count; ++s) {
    double* slab = slabs.data + s * slabs.stride;
    const double* l = slab + source.begin * strip();
    ahead.next = l + slabs.stride;
    if (is_shallow) prefetch(l + 2 * slabs.stride, touched);
    for (Index j = 0; j < target.size(); j += tile_rows) {
      subtract_tile(depth, u.from(j, 0), l, {slab + (target.begin + j) * strip(), strip()}, ahead);
    }
  }
}

/// A new maximum is rare, so the common case is one comparison.
HWY_INLINE void consider(Vector values, const double* stored, Index row, Pivot& best) {
  if (HWY_LIKELY(hn::AllFalse(Doubles{}, hn::Gt(hn::Abs(values), splat(best.magnitude))))) return;
  for (Index lane = 0; lane < lanes(); ++lane) {
    if (std::abs(stored[lane]) > best.magnitude) best = {std::abs(stored[lane]), row + lane};
  }
}

inline Pivot find_pivot(Slabs slabs, Index column) {
  Pivot best;
  for (Index s = 0; s < slabs.count; ++s) {
    const double* entries = slabs.data + s * slabs.stride + column * strip();
    prefetch(entries + 2 * slabs_ahead * slabs.stride, strip());
    for (Index v = 0; v < strip(); v += lanes()) {
      consider(load(entries + v), entries + v, s * strip() + v, best);
    }
  }
  return best;
}

template <Index width>
HWY_INLINE Pivot eliminate_columns(Slabs slabs, Index column, const double* HWY_RESTRICT u) {
  const Vector reciprocal = splat(1 / u[0]);
  Pivot best;
  for (Index s = 0; s < slabs.count; ++s) {
    double* entries = slabs.data + s * slabs.stride + column * strip();
    prefetch(entries + slabs_ahead * slabs.stride, width * strip());
    for (Index v = 0; v < strip(); v += lanes()) {
      const Vector l = hn::Mul(load(entries + v), reciprocal);
      store(l, entries + v);
      for (Index j = 1; j < width; ++j) {
        double* entry = entries + j * strip() + v;
        const Vector updated = hn::NegMulAdd(l, splat(u[j]), load(entry));
        store(updated, entry);
        if (j == 1) consider(updated, entry, s * strip() + v, best);
      }
    }
  }
  return best;
}

template <Index width = tile_rows>
Pivot eliminate(Slabs slabs, Range columns, const double* u) {
  if constexpr (width > 1) {
    if (columns.size() < width) return eliminate<width - 1>(slabs, columns, u);
  }
  return eliminate_columns<width>(slabs, columns.begin, u);
}

HWY_INLINE void transpose_two_by_two(Rows<const double> from, Rows<double> to) {
#if HWY_TARGET == HWY_SCALAR
  for (Index i = 0; i < 4; ++i) to[i % 2][i / 2] = from[i / 2][i % 2];
#else
  const hn::FixedTag<double, 2> pair;
  const auto upper = hn::LoadU(pair, from[0]);
  const auto lower = hn::LoadU(pair, from[1]);
  hn::StoreU(hn::InterleaveLower(pair, upper, lower), pair, to[0]);
  hn::StoreU(hn::InterleaveUpper(pair, upper, lower), pair, to[1]);
#endif
}

/// Works in squares of a cache line, so that each line is read and written at one go.
inline void transpose(Rows<const double> from, Index rows, Index columns, Rows<double> to) {
  for (Index top = 0; top < rows; top += cache_line) {
    const Index bottom = HWY_MIN(top + cache_line, rows);
    for (Index j = 0; j < columns; j += 2) {
      for (Index i = top; i < bottom; i += 2) transpose_two_by_two(from.from(i, j), to.from(j, i));
    }
  }
}

}  // namespace perwatt::linpack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
