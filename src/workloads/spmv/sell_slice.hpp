// What the kernels of every back end know of the SELL-C-σ layout, which sell.hpp describes.
#pragma once

#include <cstdint>

#include "backends/device_function.hpp"
#include "core/index.hpp"

namespace perwatt::spmv {

/// How a slice stores the columns of one step.
enum class Indexing : std::uint8_t {
  /// A step has one 32-bit column, and the lanes read neighbouring elements of x from there.
  run,
  /// Each lane has a 16-bit offset from the slice's `first_column`.
  narrow,
  wide
};

/// Where the sums of a slice's lanes go.
enum class Destination : std::uint8_t {
  /// The lanes hold consecutive rows, starting at `row`.
  neighbours,
  /// Each lane holds the row at its own offset from `row`.
  listed,
  /// The lanes hold the entries of the one row `row` in turn, and their sums are added.
  long_row,
  /// The lanes hold part of a long row, and their total goes to piece number `row`.
  piece
};

/// C rows, padded to `width` and transposed, so that a step holds one entry of each lane. Padding
/// is masked, since 0 × Inf would spoil the sum, and names a valid column.
struct alignas(16) Slice {
  Index first_step = 0;
  Index first_index = 0;
  std::int32_t row = 0;
  std::int32_t first_column = 0;
  std::uint16_t width = 0;
  /// The number of leading steps that have no padding.
  std::uint16_t full_steps = 0;
  Indexing indexing = Indexing::wide;
  Destination destination = Destination::listed;
  /// The number of lanes that have a row, where the rows are listed.
  std::uint8_t listed = 0;
};

/// Steps are dealt to 2^bits parts of the values in turn. A CPU's prefetcher keeps more lines in
/// flight for several streams than for one.
struct Planes {
  int bits = 0;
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
  /// A GPU has a single plane.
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
