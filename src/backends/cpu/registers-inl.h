// Highway includes this once for each SIMD target, so it has no include guard.
#include <hwy/highway.h>

#include "core/index.hpp"

HWY_BEFORE_NAMESPACE();
namespace perwatt::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
template <class Real>
using Tag = hn::ScalableTag<Real>;
template <class Real>
using Vector = hn::Vec<Tag<Real>>;

constexpr Index vector_registers = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;

template <class Real>
HWY_INLINE Index lanes() {
  return static_cast<Index>(hn::Lanes(Tag<Real>{}));
}

/// One of a pack of vectors. SVE vectors cannot be array elements, so kernels hold their
/// accumulators as function parameters: `template <Index... i> void f(Register<Real, i>... sums)`.
template <class Real, Index>
using Register = Vector<Real>;

}  // namespace perwatt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
