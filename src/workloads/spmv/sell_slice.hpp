// What the kernels of every back end know of the sliced layout.
#pragma once

#include <cstdint>

#include "backends/device_function.hpp"
#include "core/index.hpp"

namespace perwatt::spmv {

/// How a slice stores the columns of one step.
enum class Indexing : std::uint8_t {
  /// One of 32 bits: the lanes read neighbouring elements of x.
  run,
  /// 16 bits for each lane, from the slice's `first_column`.
  narrow,
  wide
};

/// Where the sums of a slice's lanes go.
enum class Destination : std::uint8_t {
  /// To the rows from `row` on.
  neighbours,
  /// Each to `row` plus its lane's offset.
  listed,
  /// All to `row`, which is long_rows: the lanes took its entries in turn.
  long_row,
  /// Likewise, to the piece of that number.
  piece
};

/// As many rows as the layout is high, padded to `width` and transposed: a step holds one entry of
/// each lane. Padding is masked, since 0 × Inf would spoil the sum, and names a valid column.
struct alignas(16) Slice {
  Index first_step = 0;
  /// In bytes.
  Index first_index = 0;
  std::int32_t row = 0;
  std::int32_t first_column = 0;
  std::uint16_t width = 0;
  /// The steps without padding.
  std::uint16_t full_steps = 0;
  Indexing indexing = Indexing::wide;
  Destination destination = Destination::listed;
  /// The lanes that have a row, where those are listed.
  std::uint8_t listed = 0;
};

/// Steps are dealt to 2^bits parts of the values in turn. A CPU's prefetcher keeps more lines in
/// flight for several streams than for one.
struct Planes {
  int bits = 0;
  /// In values.
  Index pitch = 0;

  [[nodiscard]] Index place_of(Index step, Index slice_size) const {
    return (step & ((1 << bits) - 1)) * pitch + (step >> bits) * slice_size;
  }
};

template <class Real>
struct SellArrays {
  const Slice* slices = nullptr;
  /// For each lane of each slice: its steps beyond the full ones, and its row's offset.
  const std::uint8_t* extra_steps = nullptr;
  const std::uint16_t* row_offsets = nullptr;
  const std::byte* indices = nullptr;
  const Real* values = nullptr;
  /// One on a GPU.
  Planes planes;
};

/// y = αAx + βy, with the sums of pieces set aside.
template <class Real>
struct Product {
  Real alpha = 1;
  const Real* x = nullptr;
  Real beta = 0;
  Real* y = nullptr;
  Real* piece_sums = nullptr;

  PERWATT_DEVICE void finish(Index row, Real sum) const {
    y[row] = beta == 0 ? alpha * sum : alpha * sum + beta * y[row];
  }
};

}  // namespace perwatt::spmv
