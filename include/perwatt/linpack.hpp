#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "perwatt/communicator.hpp"
#include "perwatt/errors.hpp"
#include "perwatt/export.h"

namespace perwatt::linpack {

enum class Layout { column_major, row_major };

/// An n × n matrix in the caller's memory.
struct MatrixView {
  std::span<const double> values;
  std::size_t n = 0;
  Layout layout = Layout::column_major;
  /// Distance between the starts of two columns (or rows); 0 means n.
  std::size_t leading_dimension = 0;
};

struct Options {
  /// 0 means OMP_NUM_THREADS, or else every CPU that the process may use.
  int threads = 0;
  /// Panel width; 0 derives it from n and the caches.
  std::size_t block_size = 0;
  /// A shared library whose dgemm does the update; empty means perwatt's own kernel.
  /// That library is left set to one thread, since each of the solver's threads calls it.
  std::string blas_library;
  /// Receives the share of the work done, a few times a second, on the calling thread.
  std::function<void(double)> progress;
  /// "cpu" or "cuda"; empty means the GPU if there is one.
  std::string backend = "cpu";
  /// If set, every rank calls with the whole system, copies only its share, and gets the whole x.
  Communicator* ranks = nullptr;
  /// Which of its node's GPUs this rank takes.
  int rank_on_node = 0;
};

struct Solution {
  std::vector<double> x;
  /// HPL's scaled residual, which is below 16.
  double residual = 0;
  /// A rough estimate of the condition number after scaling rows and columns.
  double condition = 0;
  /// The time of the factorisation and substitution, without copying and checking.
  double time_s = 0;
  double gflops = 0;
};

/// The matrix is singular, exactly or to working precision.
class PERWATT_API SingularSystem : public Error {
 public:
  using Error::Error;
};

/// Solves A x = b by LU with partial pivoting, and checks x. It works on a copy, on threads of
/// its own: `a`, `b` and the caller's affinity stay as they are.
/// Throws InputError for mismatched sizes, entries that are not finite or too little memory,
/// SingularSystem, or Error when x fails the check.
[[nodiscard]] PERWATT_API Solution solve(const MatrixView& a, std::span<const double> b,
                                         const Options& options = {});

}  // namespace perwatt::linpack
