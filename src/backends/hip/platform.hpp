// What backends/gpu/runtime.hpp and the shared kernels need to know of HIP.
#pragma once

#include <hip/hip_runtime.h>

#define PERWATT_DEVICE __device__ __forceinline__
#define PERWATT_GPU_API(name) hip##name

#if defined(__HIP_DEVICE_COMPILE__) && HIP_VERSION_MAJOR == 5 && __clang_major__ > 15
// ROCm 5's barrier calls a fence that the device libraries of later compilers lack.
#define __syncthreads()                                                                 \
  (__builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier(), \
   __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup"))
#endif

namespace perwatt::gpu {

#ifdef __NVCC__
constexpr const char* platform_name = "HIP for NVIDIA";
#else
constexpr const char* platform_name = "HIP";
#endif
using DeviceProperties = hipDeviceProp_t;

inline hipError_t allocate_mapped(void** memory, std::size_t bytes) {
  return hipHostMalloc(memory, bytes, hipHostMallocMapped);
}
constexpr auto free_mapped = hipHostFree;

template <class... Parameters, class... Arguments>
hipError_t start_kernel(void (*kernel)(Parameters...), dim3 blocks, dim3 threads,
                        hipStream_t stream, Arguments... arguments) {
  hipLaunchKernelGGL(kernel, blocks, threads, 0, stream, arguments...);
  return hipGetLastError();
}

__device__ inline double reciprocal_root(double x) { return rsqrt(x); }
/// This is one instruction, since modules are compiled with flush-to-zero.
__device__ inline float reciprocal_root(float x) { return rsqrtf(x); }

#ifndef __NVCC__
#define PERWATT_PACKED_FP32

/// Two floats that one instruction works on, from gfx90a on.
using FloatPair = float __attribute__((vector_size(8)));

__device__ inline FloatPair pair_of(float x, float y) { return FloatPair{x, y}; }

__device__ inline FloatPair multiply_add(FloatPair a, FloatPair b, FloatPair c) {
  return a * b + c;  // hipcc fuses this, whereas it leaves some pairs of fmaf unpacked.
}
#endif

}  // namespace perwatt::gpu
