// All that SpMV asks of a GPU. A vendor's module fills it in.
#pragma once

#include "backends/device_memory.hpp"
#include "workloads/spmv/blocks.hpp"
#include "workloads/spmv/sell_slice.hpp"

namespace perwatt::spmv {

template <class Real>
struct DeviceCsr {
  Index rows = 0;
  /// One of the two is null.
  const std::int32_t* narrow_starts = nullptr;
  const Index* wide_starts = nullptr;
  const std::int32_t* indices = nullptr;
  const Real* values = nullptr;
  /// Threads for each row: a power of two, up to a warp.
  int lanes = 1;
  /// Rows that are longer than this are cut, and `pieces` has the entries of each piece.
  Index longest_whole_row = 0;
  std::span<const Range> pieces;
};

/// The arrays are in device memory, and the calls only put work into the stream.
template <class Real>
class ProductKernels {
 public:
  virtual void multiply(const DeviceCsr<Real>& a, Product<Real> product, void* stream) = 0;
  virtual void multiply(SellArrays<Real> a, Index slices, Product<Real> product, void* stream) = 0;
  virtual void add_pieces(std::span<const CutRow> rows, Product<Real> product, void* stream) = 0;

 protected:
  ~ProductKernels() = default;
};

class GpuKernels : public DeviceMemory {
 public:
  [[nodiscard]] virtual Index cache_bytes() = 0;
  /// The argument only chooses the precision.
  [[nodiscard]] virtual ProductKernels<float>& of(float) = 0;
  [[nodiscard]] virtual ProductKernels<double>& of(double) = 0;
};

}  // namespace perwatt::spmv
