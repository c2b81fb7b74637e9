#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

#include "core/shared_library.hpp"
#include "perwatt/errors.hpp"
#include "workloads/linpack/rows.hpp"

namespace perwatt::linpack {

/// dgemm from a BLAS loaded at run time, with 32-bit or 64-bit integers.
class SiteBlas {
 public:
  /// Throws InputError if the library does not load or has no dgemm.
  explicit SiteBlas(const std::string& name) : library_(name) {
    if (!library_) {
      throw InputError(fmt::format(
          "Cannot load the BLAS: {}. Give the path of a shared library, such as libopenblas.so.0.",
          library_.error()));
    }
    dgemm_ = library_.function<Gemm>("dgemm_");
    if (dgemm_ == nullptr) dgemm_ = library_.function<Gemm>("dgemm_64_");
    if (dgemm_ == nullptr)
      throw InputError(fmt::format("{} is not a BLAS: it has no dgemm.", name));

    for (const char* setter :
         {"openblas_set_num_threads", "openblas_set_num_threads64_", "MKL_Set_Num_Threads",
          "bli_thread_set_num_threads", "flexiblas_set_num_threads", "nvpl_blas_set_num_threads"}) {
      if (auto* set_threads = library_.function<void(std::int64_t)>(setter)) set_threads(1);
    }
    set_threads_of_this_thread_ = library_.function<void(int)>("omp_set_num_threads");
  }

  /// B is in plain rows. It runs on the calling thread alone.
  /// To a column-major BLAS, row-major C −= A B is Cᵀ −= Bᵀ Aᵀ.
  void subtract_product(const Product<double>& product) const {
    if (set_threads_of_this_thread_ != nullptr) set_threads_of_this_thread_(1);
    const double minus_one = -1;
    const double one = 1;
    const auto& [rows, columns, depth, a, b, c] = product;
    dgemm_("N", "N", &columns, &rows, &depth, &minus_one, b.data, &b.stride, a.data, &a.stride,
           &one, c.data, &c.stride, 1, 1);
  }

 private:
  // A library that wants 32 bits reads the low half, on the little-endian CPUs that we run on.
  using Integer = const std::int64_t*;
  using Gemm = void(const char*, const char*, Integer, Integer, Integer, const double*,
                    const double*, Integer, const double*, Integer, const double*, double*, Integer,
                    std::size_t, std::size_t);

  SharedLibrary library_;
  Gemm* dgemm_ = nullptr;
  void (*set_threads_of_this_thread_)(int) = nullptr;
};

}  // namespace perwatt::linpack
