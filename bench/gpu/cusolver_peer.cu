// cusolver-peer N
// Solves HPL's system with cuSOLVER's getrf and getrs, checks it, and prints that rate and the rate
// of cuBLAS's product of depth 1024, which bounds any LU. Both are in Gflop/s.
#include <cublas_v2.h>
#include <cusolverDn.h>

#include <chrono>
#include <cstdio>
#include <vector>

#include "backends/cuda/platform.hpp"
#include "backends/gpu/runtime.hpp"
#include "workloads/linpack/gpu/matrix_kernels.hpp"

namespace {

using namespace perwatt;
using namespace perwatt::linpack;

template <class Status>
void require(Status status) {
  if (status != 0) throw std::runtime_error("A library call failed with " + std::to_string(status));
}

gpu::RuntimeMemory<> memory{0};

/// The array lasts until the program ends.
template <class Value>
Value* allocate(std::size_t count) {
  void* values = nullptr;
  require(cudaMalloc(&values, count * sizeof(Value)));
  return static_cast<Value*>(values);
}

/// By columns, as cuSOLVER wants it.
__global__ void generate(double* a, Index n) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  const Jump next_column = Jump::by(n);
  std::uint64_t state = state_at(n, i, 0);
  for (Index j = 0; i < n && j <= n; ++j, state = next_column.apply(state))
    a[j * n + i] = entry_of(state);
}

template <class Work>
double seconds_of(Work work) {
  memory.wait();
  const auto start = std::chrono::steady_clock::now();
  work();
  memory.wait();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double time_solve(double* a, Index n) {
  cusolverDnHandle_t solver = nullptr;
  require(cusolverDnCreate(&solver));
  std::size_t device_bytes = 0, host_bytes = 0;
  cusolverDnParams_t method = nullptr;
  require(cusolverDnCreateParams(&method));
  std::size_t free_bytes = 0;
  require(cudaMemGetInfo(&free_bytes, &device_bytes));
  for (const auto algorithm : {CUSOLVER_ALG_0, CUSOLVER_ALG_1}) {
    require(cusolverDnSetAdvOptions(method, CUSOLVERDN_GETRF, algorithm));
    require(cusolverDnXgetrf_bufferSize(solver, method, n, n, CUDA_R_64F, a, n, CUDA_R_64F,
                                        &device_bytes, &host_bytes));
    if (device_bytes < free_bytes) break;
    std::fputs(
        "The workspace of cuSOLVER's default does not fit, so it runs its other algorithm.\n",
        stderr);
  }
  char* workspace = allocate<char>(device_bytes + 1);
  std::vector<char> host_workspace(host_bytes);
  auto* pivots = allocate<std::int64_t>(n);
  int* status = allocate<int>(1);
  gpu::launch(generate, gpu::blocks_for(n, 64), 64, nullptr, a, n);
  return seconds_of([&] {
    require(cusolverDnXgetrf(solver, method, n, n, CUDA_R_64F, a, n, pivots, CUDA_R_64F, workspace,
                             device_bytes, host_workspace.data(), host_bytes, status));
    require(cusolverDnXgetrs(solver, nullptr, CUBLAS_OP_N, n, 1, CUDA_R_64F, a, n, pivots,
                             CUDA_R_64F, a + n * n, n, status));
  });
}

void check_solution(double* a, Index n) {
  gpu::launch(find_generated_residual, gpu::blocks_for(n, 64), 64, nullptr, DeviceSystem{n},
              a + n * n, Range{0, n}, a);
  std::vector<double> r(n);
  memory.download(r.data(), a, n * sizeof(double));
  for (const double error : r) {
    if (!(std::abs(error) < 1e-4)) throw std::runtime_error("cuSOLVER's solution is wrong.");
  }
}

double product_gflops(double* a, int n) {
  cublasHandle_t blas = nullptr;
  require(cublasCreate(&blas));
  const int depth = std::min(1024, n / 2), side = n - depth;
  const double minus_one = -1, one = 1;
  double* right = a + Index{depth} * n;
  const auto multiply = [&] {
    require(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, side, side, depth, &minus_one, a + depth, n,
                        right, n, &one, right + depth, n));
  };
  gpu::launch(generate, gpu::blocks_for(n, 64), 64, nullptr, a, Index{n});
  multiply();
  return 4 * 2e-9 * side * side * depth /
         seconds_of([&] { multiply(), multiply(), multiply(), multiply(); });
}

}  // namespace

int main(int argc, char** argv) try {
  const Index n = argc > 1 ? std::stol(argv[1]) : 20'000;
  auto* a = allocate<double>(n * (n + 1));
  time_solve(a, std::min<Index>(n, 8192));  // Loads its kernels.
  const double seconds = time_solve(a, n), size = static_cast<double>(n);
  check_solution(a, n);
  std::printf("%.0f %.0f\n", size * size * (2 * size / 3 + 1.5) / seconds / 1e9,
              product_gflops(a, static_cast<int>(n)));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
