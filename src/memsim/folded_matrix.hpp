#pragma once

#include <vector>

#include "memsim/module.hpp"
#include "workloads/spmv/reference.hpp"
#include "workloads/spmv/sell.hpp"

namespace perwatt::memsim {

/// A real matrix in the layout that the SpMV library gives a GPU, as work for a module.
class FoldedMatrix {
 public:
  FoldedMatrix(const spmv::CsrView<double>& a, cpu::ThreadPool& workers);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index entries() const { return entries_; }
  /// The input vector. Floats hold its values exactly, so one check serves both precisions.
  [[nodiscard]] std::span<const double> x() const { return x_; }
  /// The column of each slot as it is stored, padding included.
  [[nodiscard]] std::span<const std::int32_t> indices() const { return indices_; }

  /// Whether multiplying the slots by this stream, and by nothing else of x, gives the right y.
  [[nodiscard]] bool gives_product(std::span<const double> stream) const;

  /// A value for each slot, to be scattered.
  [[nodiscard]] std::vector<double> numbered_stream() const;
  /// Whether each element is the last that `numbered_stream` sends there, or else zero.
  [[nodiscard]] bool is_scattered(std::span<const double> vector) const;

 private:
  Index rows_, entries_;
  std::vector<double> x_;
  spmv::SellMatrix<double> slices_;
  spmv::Reference reference_;
  std::vector<std::int32_t> indices_;
};

}  // namespace perwatt::memsim
