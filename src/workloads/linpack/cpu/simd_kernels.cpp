#include "workloads/linpack/cpu/simd_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "workloads/linpack/cpu/simd_kernels.cpp"
#include <hwy/foreach_target.h>

#include "workloads/linpack/cpu/slabs-inl.h"
#include "workloads/linpack/cpu/update-inl.h"

HWY_BEFORE_NAMESPACE();
namespace perwatt::linpack::HWY_NAMESPACE {

void describe_kernels(SimdKernels& kernels) {
  kernels = {.strip = strip(),
             .subtract_product = subtract_product,
             .gather_strips = gather_strips,
             .solve_strips = solve_strips,
             .update_slabs = update_slabs,
             .find_pivot = find_pivot,
             .eliminate = eliminate<>,
             .transpose = transpose};
}

}  // namespace perwatt::linpack::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace perwatt::linpack {

HWY_EXPORT(describe_kernels);

SimdKernels simd_kernels() {
  SimdKernels kernels;
  HWY_DYNAMIC_DISPATCH(describe_kernels)(kernels);
  return kernels;
}

}  // namespace perwatt::linpack
#endif
