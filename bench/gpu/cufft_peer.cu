// cufft-peer SIZE BATCH single|double complex|real
// Prints the median seconds of cuFFT's forward transform, out of place, on random data.
#include <cufftXt.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <sstream>
#include <vector>

#include "backends/cuda/platform.hpp"
#include "backends/gpu/runtime.hpp"
#include "workloads/linpack/generator.hpp"

namespace {

using namespace perwatt;

template <class Real>
__global__ void randomize(Real* values, Index count) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) values[i] = static_cast<Real>(linpack::entry_of(linpack::state_at(0, i, 0)));
}

template <class Real>
double median_seconds(std::vector<long long> size, long long batch, bool is_real) {
  constexpr bool is_single = sizeof(Real) == 4;
  constexpr cudaDataType complex = is_single ? CUDA_C_32F : CUDA_C_64F,
                         real = is_single ? CUDA_R_32F : CUDA_R_64F;
  Index reals = 2 * batch;
  for (const long long n : size) reals *= n;
  gpu::RuntimeMemory<> memory{0};
  const DeviceArray<Real> input{memory, reals}, output{memory, reals};
  Real *in = input.data(), *out = output.data();
  gpu::launch(randomize<Real>, gpu::blocks_for(reals, 256), 256, nullptr, in, reals);
  cufftHandle plan = 0;
  std::size_t workspace = 0;
  int status = cufftCreate(&plan);
  status |= cufftXtMakePlanMany(plan, static_cast<int>(size.size()), size.data(), nullptr, 1, 0,
                                is_real ? real : complex, nullptr, 1, 0, complex, batch, &workspace,
                                complex);
  std::vector<double> times;
  for (int run = 0; run < 7; ++run) {
    const auto start = std::chrono::steady_clock::now();
    for (int repeat = 0; repeat < 50; ++repeat) status |= cufftXtExec(plan, in, out, CUFFT_FORWARD);
    memory.wait();
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / 50);
  }
  if (status != 0) throw std::runtime_error("cuFFT failed.");
  std::sort(times.begin(), times.end());
  return times[3];
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5)
    throw std::runtime_error("usage: cufft-peer SIZE BATCH single|double complex|real");
  std::vector<long long> size;
  std::istringstream sides{argv[1]};
  for (std::string side; std::getline(sides, side, 'x');) size.push_back(std::stoll(side));
  const auto time = argv[3][0] == 's' ? median_seconds<float> : median_seconds<double>;
  std::printf("%g\n", time(size, std::stoll(argv[2]), argv[4][0] == 'r'));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
