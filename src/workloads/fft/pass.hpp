// A transform as passes over memory, which is what the planner hands to a back end.
#pragma once

#include <array>
#include <vector>

#include "core/index.hpp"

namespace perwatt::fft {

enum class Buffer { input, output, work0, work1, work2 };
constexpr int buffer_count = 5;

/// How the positions of a line are stored.
enum class Form {
  complex,
  real,
  /// The upper half is not there, and is the conjugate of the lower.
  hermitian,
  /// The spectrum of 2 n reals, where the pass transforms them as n complex numbers.
  real_spectrum
};

/// What each position is multiplied by as it passes a io, in Bluestein's algorithm.
enum class Table { none, chirp, spectrum };

/// Where a pass reads or writes. Point i of its transform is position `i * step` of a line, plus
/// whatever the loops add.
struct IoDescriptor {
  Buffer buffer = Buffer::input;
  /// Between positions, in reals.
  Index stride = 2;
  Index step = 1;
  Form form = Form::complex;
  /// Positions from here on read as zeros, and are not written.
  Index limit = 0;
  Table table = Table::none;
  /// Complex, whole and with no table.
  bool is_plain = true;
};

struct Loop {
  struct Side {
    /// In reals.
    Index offset = 0;
    Index position = 0;
  };

  Index count = 1;
  Side in, out;
  Index twiddle = 0;
  /// Which of the problem's dimensions it runs over, as a code; negative for part of a line.
  int dimension = -1;
};

/// How a back end carries out a pass. A tuner varies one part at a time.
struct Shape {
  std::vector<int> radices;
  /// Transforms side by side: in a tile, or in a block of threads. On the CPU 0 means one at a
  /// time, with vectors along it.
  int lanes = 0;
  /// For each transform of a block.
  int threads = 0;
  /// On a GPU, shared memory has a gap after so many points. On the CPU, 1 copies a tile before
  /// the first stage.
  int padding = 0;
  /// On the CPU, the next tile or row.
  bool prefetches = false;

  bool operator==(const Shape&) const = default;
};

/// A DFT of n points for each index of the loops, each in fast memory. Output k is then multiplied
/// by exp(sign 2πi k t / twiddle_length), where t is what the loops add to their `twiddle`.
///
/// A real_pass, instead, turns the DFT of n complex numbers into that of 2 n reals, or for a
/// positive sign back.
struct Pass {
  bool is_real_pass = false;
  Index n = 1;
  int sign = -1;
  IoDescriptor in, out;
  /// Innermost first; there is at least one.
  std::vector<Loop> loops;
  Index twiddle_length = 0;
  /// Of the whole line, and of its convolution if it has one.
  Index length = 0;
  Index padded = 0;
  /// Of the whole line's transform.
  int line_sign = -1;
  /// The pass is all of Bluestein's algorithm, and n is `padded`.
  bool convolves = false;
  Shape shape;

  [[nodiscard]] Index transforms() const {
    Index product = 1;
    for (const Loop& loop : loops) product *= loop.count;
    return product;
  }
  /// In reals, between the transforms of the innermost loop and between one's points.
  [[nodiscard]] Index lane_stride(bool at_output) const {
    const Loop::Side& side = at_output ? loops[0].out : loops[0].in;
    return side.offset + side.position * (at_output ? out : in).stride;
  }
  [[nodiscard]] Index point_stride(bool at_output) const {
    return at_output ? out.stride * out.step : in.stride * in.step;
  }
  /// Whether neighbouring transforms lie closer together than the points of one.
  [[nodiscard]] bool runs_across(bool at_output) const {
    return loops[0].count > 1 && lane_stride(at_output) < point_stride(at_output);
  }
};

struct Program {
  bool is_fp32 = false;
  std::vector<Pass> passes;
  /// Where each buffer starts within the workspace, in reals; and where the last ends.
  std::array<Index, buffer_count + 1> starts{};
  bool uses_threads = true;

  [[nodiscard]] Index workspace_bytes() const { return starts.back() * (is_fp32 ? 4 : 8); }

  template <class Real>
  [[nodiscard]] Real* start_of(Buffer buffer, const void* input, void* output,
                               void* workspace) const {
    if (buffer >= Buffer::work0)
      return static_cast<Real*>(workspace) + starts[static_cast<int>(buffer)];
    return static_cast<Real*>(buffer == Buffer::output ? output : const_cast<void*>(input));
  }
};

}  // namespace perwatt::fft
