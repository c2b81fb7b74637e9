// Stands in for NVIDIA's header, so that g++ compiles the GPU sources and the CPU runs them.
// It checks their logic, and says nothing of their speed.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <utility>

#include "gpu_emulation/streams.hpp"
#include "gpu_emulation/threads.hpp"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
// Blocks run one after the other.
#define __shared__ static

using dim3 = emulation::Extent;
using emulation::blockDim, emulation::blockIdx, emulation::gridDim, emulation::threadIdx;
using std::fabs, std::fma, std::fmax, std::max, std::min;

inline void __syncthreads() { emulation::await_block(); }
inline float rsqrtf(float x) { return 1 / std::sqrt(x); }
inline double rsqrt(double x) { return 1 / std::sqrt(x); }

template <class Value>
Value __shfl_sync(unsigned /*every_lane*/, Value value, int lane) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  bits = emulation::shuffle(bits, lane);
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

template <class Value>
Value __ldg(const Value* from) {
  return *from;
}
#define __ldcs __ldg

/// Threads take turns only at barriers and shuffles.
inline double atomicAdd(double* sum, double term) { return std::exchange(*sum, *sum + term); }

struct float2 {
  float x, y;
};
inline float2 __fadd2_rn(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
inline float2 __fmul2_rn(float2 a, float2 b) { return {a.x * b.x, a.y * b.y}; }
inline float2 __ffma2_rn(float2 a, float2 b, float2 c) {
  return {fma(a.x, b.x, c.x), fma(a.y, b.y, c.y)};
}

enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDefault };
enum { cudaStreamNonBlocking, cudaEventBlockingSync, cudaEventDisableTiming, cudaHostAllocMapped };
using cudaEvent_t = emulation::Mark*;
using cudaStream_t = emulation::Stream*;

struct cudaDeviceProp {
  char name[256];
  int major, minor, pciDomainID, pciBusID, pciDeviceID;
  std::size_t sharedMemPerBlockOptin;
  int multiProcessorCount = 1;
  int l2CacheSize = 2560;  // So little that small matrices need several panels.
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  std::size_t dynamicSmemBytes;
  cudaStream_t stream;
};

inline const char* cudaGetErrorString(cudaError_t /*error*/) { return "out of memory"; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaSetDevice(int /*index*/) { return cudaSuccess; }
inline cudaError_t cudaGetDeviceCount(int* count) {
  *count = 1;
  return cudaSuccess;
}
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*index*/) {
  *properties = {"an emulated GPU", 9, 0, 0, 0, 0, emulation::shared_bytes};
  return cudaSuccess;
}

inline cudaError_t cudaDeviceSynchronize() {
  emulation::finish_all();
  return cudaSuccess;
}

inline cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  *memory = emulation::allocate(bytes, emulation::MemoryKind::device);
  return *memory != nullptr ? cudaSuccess : cudaErrorMemoryAllocation;
}
inline cudaError_t cudaFree(void* memory) {
  emulation::release(memory);
  return cudaSuccess;
}

inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  emulation::require_place(kind == cudaMemcpyHostToDevice ? to : from, bytes,
                           emulation::MemoryKind::device);
  emulation::enqueue(nullptr, [=] { std::memcpy(to, from, bytes); });
  emulation::finish(emulation::mark(nullptr));
  return cudaSuccess;
}

inline cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = emulation::free_bytes();
  *total = emulation::total_bytes();
  return cudaSuccess;
}
inline cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  *memory = emulation::allocate(bytes, emulation::MemoryKind::pinned);
  return cudaSuccess;
}
inline cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }

inline cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned /*flags*/,
                                                int /*priority*/) {
  *stream = emulation::make_stream();
  return cudaSuccess;
}
inline void cudaStreamDestroy(cudaStream_t /*stream*/) {}
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new emulation::Mark;
  return cudaSuccess;
}
inline void cudaEventDestroy(cudaEvent_t event) { delete event; }
inline cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  *event = emulation::mark(stream);
  return cudaSuccess;
}
inline cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  emulation::finish(*event);
  return cudaSuccess;
}

inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  emulation::finish(emulation::mark(stream));
  return cudaSuccess;
}

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes,
                                   cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  using emulation::MemoryKind, emulation::place_of;
  if (place_of(to, bytes) == MemoryKind::pageable || place_of(from, bytes) == MemoryKind::pageable)
    emulation::fault("a copy is out of bounds, or would not overlap for lack of pinning");
  emulation::enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

inline cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from,
                                     std::size_t from_pitch, std::size_t bytes, std::size_t count,
                                     cudaMemcpyKind kind, cudaStream_t stream) {
  if (bytes > std::min(to_pitch, from_pitch)) emulation::fault("a copy's rows overlap");
  for (std::size_t i = 0; i < count; ++i)
    cudaMemcpyAsync(static_cast<char*>(to) + i * to_pitch,
                    static_cast<const char*>(from) + i * from_pitch, bytes, kind, stream);
  return cudaSuccess;
}

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* launch, void (*kernel)(Parameters...),
                               Arguments... arguments) {
  emulation::enqueue(launch->stream, [=, grid = launch->gridDim, block = launch->blockDim] {
    emulation::run_grid(grid, block, [&] { kernel(arguments...); });
  });
  return cudaSuccess;
}
