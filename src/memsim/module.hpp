#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/index.hpp"
#include "memsim/device.hpp"
#include "memsim/study_result.hpp"
#include "memsim/trace_result.hpp"

namespace perwatt::memsim {

/// A gather memory, after Tanabe et al. (2011). It holds x and a list of indices in the same DRAM
/// channels, and an engine beside them streams x[indices[k]] over a link, for k in order:
///
///   burst b lies on channel ⌊b / interleave⌋ mod channels
///   value k is requested once value k − window is on the link; reads of one burst in flight merge
///   it is on the link at t(k) = max(t(k − 1), its arrival) + value_bytes / bandwidth
///   the whole transfer takes t(last) + 2 · latency
///
/// With a processor's cache and no link, the same model is the conventional memory to compare with.
struct Module {
  /// The DRAM of one channel. Its own number of channels is ignored.
  Device device;
  /// This need not be a power of two.
  int channels = 1;
  /// Consecutive bursts that stay on one channel.
  int interleave = 1;
  /// A value has 4 or 8 bytes.
  int value_bytes = 8;
  /// The most values under way, and how far ahead indices are fetched.
  int window = 4096;
  Index cache_bytes = 0;
  /// Without a link, values leave or arrive as fast as the memory goes.
  std::optional<MemoryLink> link;
};

/// How many cycles the engine stood still, by cause.
struct Stalls {
  /// It waited for the oldest value of a full window, or for an index.
  Cycle window = 0;
  /// It waited for room in a channel's queue.
  Cycle queues = 0;
};

struct Transfer {
  /// For a gather this is the stream as delivered, and for a scatter the vector in the chips.
  std::vector<double> values;
  /// The time from sending the command to the arrival of the last value.
  Seconds time;
  DramActivity activity;
  Stalls stalls;
  /// Values that shared a burst with one under way, and that the cache served.
  std::int64_t merged = 0, cache_hits = 0;
};

/// Throws InputError if a burst does not suit the values, or the data would not fit.
void check_capacity(const Module& module, Index vector_size, Index indices);

/// Delivers x[indices[k]] for each k, in order. With 4-byte values, x is rounded to float.
[[nodiscard]] Transfer gather(const Module& module, std::span<const double> x,
                              std::span<const std::int32_t> indices);

/// Sets x[indices[k]] = stream[k] for each k, in order, in a vector of `size` zeros.
[[nodiscard]] Transfer scatter(const Module& module, std::span<const double> stream,
                               std::span<const std::int32_t> indices, Index size);

}  // namespace perwatt::memsim
