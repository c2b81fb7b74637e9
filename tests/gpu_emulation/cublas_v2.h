// Stands in for cuBLAS, with plain loops in the emulation's streams. TF32 keeps its 11 bits.
#pragma once

#include <bit>

#include "cuda_runtime.h"

enum cublasStatus_t { CUBLAS_STATUS_SUCCESS };
enum cublasOperation_t { CUBLAS_OP_N };
enum cublasSideMode_t { CUBLAS_SIDE_RIGHT };
enum cublasFillMode_t { CUBLAS_FILL_MODE_UPPER };
enum cublasDiagType_t { CUBLAS_DIAG_UNIT };
enum cudaDataType { CUDA_R_32F, CUDA_R_64F };
enum cublasComputeType_t { CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_COMPUTE_64F };
enum cublasGemmAlgo_t { CUBLAS_GEMM_DEFAULT };
using cublasHandle_t = cudaStream_t*;

inline const char* cublasGetStatusString(cublasStatus_t /*status*/) { return ""; }
inline cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cudaStream_t{};
  return CUBLAS_STATUS_SUCCESS;
}
inline void cublasDestroy(cublasHandle_t handle) { delete handle; }
inline cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = stream;
  return CUBLAS_STATUS_SUCCESS;
}

namespace emulation {

inline double as_operand(double x) { return x; }
inline float as_operand(float x) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) & ~0x1FFFU);
}

template <class Real>
void require_matrix(const Real* a, long rows, long columns, long stride) {
  if (rows < 1 || columns < 1 || stride < rows) fault("a matrix has an impossible shape");
  require_place(a, ((columns - 1) * stride + rows) * sizeof(Real), MemoryKind::device);
}

}  // namespace emulation

template <class Real>
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t /*of_a*/,
                            cublasOperation_t /*of_b*/, long m, long n, long k, const Real* alpha,
                            const Real* a, cudaDataType /*of_a*/, long lda, const Real* b,
                            cudaDataType /*of_b*/, long ldb, const Real* beta, Real* c,
                            cudaDataType /*of_c*/, long ldc, cublasComputeType_t /*kind*/,
                            cublasGemmAlgo_t /*how*/) {
  using namespace emulation;
  require_matrix(a, m, k, lda);
  require_matrix(b, k, n, ldb);
  require_matrix(c, m, n, ldc);
  enqueue(*handle, [=, scale = *alpha, kept = *beta] {
    for (long j = 0; j < n; ++j) {
      for (long i = 0; i < m; ++i) {
        Real sum = 0;
        for (long l = 0; l < k; ++l) sum += as_operand(a[l * lda + i]) * as_operand(b[j * ldb + l]);
        c[j * ldc + i] = scale * sum + kept * c[j * ldc + i];
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

/// X U = α B, in place.
template <class Real>
cublasStatus_t emulated_trsm(cublasHandle_t handle, cublasSideMode_t /*side*/,
                             cublasFillMode_t /*half*/, cublasOperation_t /*of_u*/,
                             cublasDiagType_t /*diagonal*/, long m, long n, const Real* alpha,
                             const Real* u, long ldu, Real* b, long ldb) {
  emulation::require_matrix(u, n, n, ldu);
  emulation::require_matrix(b, m, n, ldb);
  emulation::enqueue(*handle, [=, scale = *alpha] {
    for (long j = 0; j < n; ++j) {
      for (long i = 0; i < m; ++i) {
        b[j * ldb + i] *= scale;
        for (long l = 0; l < j; ++l) b[j * ldb + i] -= b[l * ldb + i] * u[j * ldu + l];
      }
    }
  });
  return CUBLAS_STATUS_SUCCESS;
}

constexpr auto cublasStrsm = emulated_trsm<float>;
constexpr auto cublasDtrsm = emulated_trsm<double>;
