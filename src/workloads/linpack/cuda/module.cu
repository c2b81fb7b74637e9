#include <cublas_v2.h>

#include <cstdlib>
#include <type_traits>

#include "backends/cuda/platform.hpp"
#include "backends/gpu/runtime.hpp"
#include "workloads/linpack/gpu/leaf_kernels.hpp"
#include "workloads/linpack/gpu/matrix_kernels.hpp"

namespace perwatt::linpack {
namespace {

using gpu::blocks_for, gpu::check;

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(std::string{"cuBLAS could not "} + doing + ": " +
                           cublasGetStatusString(status) + ".");
}

/// To a column-major BLAS, row-major matrices are their transposes.
template <class Real>
class CudaQueue final : public Queue<Real> {
 public:
  CudaQueue(int device, Priority priority) : device_(device) {
    select();
    // Lower numbers go first, and are clamped to what the GPU has.
    check(
        cudaStreamCreateWithPriority(&stream_, cudaStreamNonBlocking, -static_cast<int>(priority)),
        "make a stream");
    check(cudaEventCreateWithFlags(&done_, cudaEventBlockingSync | cudaEventDisableTiming),
          "make an event");
    check(cublasCreate(&blas_), "start");
    check(cublasSetStream(blas_, stream_), "use a stream");
  }
  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;
  ~CudaQueue() override {
    cublasDestroy(blas_);
    cudaEventDestroy(done_);
    cudaStreamDestroy(stream_);
  }

  void copy(void* to, const void* from, Index bytes) override {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, select()), "copy");
  }

  // This uses few blocks, since they may spend their time waiting for the host's memory.
  void copy_rows(Rows<Real> to, const Index* to_rows, Rows<Real> from, const Index* from_rows,
                 Index count, Index columns) override {
    if (count == 0) return;
    gpu::launch(copy_listed_rows<Real>, static_cast<unsigned>(std::min<Index>(count, 128)), 256,
                select(), to, to_rows, from, from_rows, count, columns);
  }

  void subtract_product(const Product<Real>& product) override {
    const auto& [rows, columns, depth, a, b, c] = product;
    if (rows == 0) return;
    const Real minus_one = -1, one = 1;
    constexpr cudaDataType type = is_fp32 ? CUDA_R_32F : CUDA_R_64F;
    select();
    check(cublasGemmEx(blas_, CUBLAS_OP_N, CUBLAS_OP_N, int(columns), int(rows), int(depth),
                       &minus_one, b.data, type, int(b.stride), a.data, type, int(a.stride), &one,
                       c.data, type, int(c.stride),
                       is_fp32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_64F,
                       CUBLAS_GEMM_DEFAULT),
          "multiply");
  }

  void solve_unit_lower(Rows<Real> l, Index size, Rows<Real> x, Index columns) override {
    const Real one = 1;
    select();
    const auto solve = [&](auto trsm) {
      check(trsm(blas_, CUBLAS_SIDE_RIGHT, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_UNIT,
                 int(columns), int(size), &one, l.data, int(l.stride), x.data, int(x.stride)),
            "solve");
    };
    if constexpr (is_fp32) {
      solve(cublasStrsm);
    } else {
      solve(cublasDtrsm);
    }
  }

  void factor_leaf(const Leaf<Real>& leaf) override { launch_leaf(leaf, select()); }

  void multiply(Rows<Real> a, Index rows, Index columns, const double* x, double* y) override {
    if (rows > 0)
      gpu::launch(multiply_rows<Real>, blocks_for(rows * threads_per_row, 256), 256, select(), a,
                  rows, columns, x, y);
  }

  void generate(DeviceSystem system, Rows<Real> to, Index rows, Index top, Index block, Index skip,
                Range columns) override {
    if (rows == 0) return;
    const dim3 blocks(blocks_for(rows, block), blocks_for(columns.size(), 64));
    gpu::launch(generate_tiles<Real>, blocks, 64, select(), system, to, rows, top, block, skip,
                columns);
  }

  void find_residual(DeviceSystem system, const double* x, Range rows, double* r) override {
    if (rows.size() > 0)
      gpu::launch(find_generated_residual, blocks_for(rows.size(), 64), 64, select(), system, x,
                  rows, r);
  }

  void wait() override {
    check(cudaEventRecord(done_, select()), "record an event");
    check(cudaEventSynchronize(done_), "run a kernel");
  }

 private:
  static constexpr bool is_fp32 = std::is_same_v<Real, float>;

  cudaStream_t select() {
    gpu::select(device_);
    return stream_;
  }

  int device_;
  cudaStream_t stream_ = nullptr;
  cudaEvent_t done_ = nullptr;
  cublasHandle_t blas_ = nullptr;
};

class CudaAccelerator final : public gpu::RuntimeMemory<Accelerator> {
 public:
  using RuntimeMemory::RuntimeMemory;

  void make(std::unique_ptr<Queue<float>>& queue, Priority priority) override {
    queue = std::make_unique<CudaQueue<float>>(device_, priority);
  }
  void make(std::unique_ptr<Queue<double>>& queue, Priority priority) override {
    queue = std::make_unique<CudaQueue<double>>(device_, priority);
  }
};

struct Cuda final : gpu::RuntimeModule<Accelerator, CudaAccelerator> {
  Device open(const DeviceRequest& request) override {
    // With the default of 8, the streams' copies and products would wait for each other.
    ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    return gpu::open_device(request);
  }
};

}  // namespace
}  // namespace perwatt::linpack

PERWATT_MODULE(perwatt::linpack::Cuda)
