#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "perwatt/export.h"

namespace perwatt {

/// A message or a collective operation in progress. Its buffers must stay valid, and those that are
/// being sent unchanged, until it is done.
class PERWATT_API Transfer {
 public:
  virtual ~Transfer() = default;

  /// Returns at once, and lets all transfers make progress.
  virtual bool is_done() = 0;
};

enum class Reduction { sum, minimum, maximum };

/// The ranks that share a distributed call; perwatt/mpi.hpp makes one of an MPI communicator.
/// Messages with one tag between two ranks arrive in order, and the receiver knows their sizes.
/// Calls come from several threads. All ranks start the collective operations in the same order.
class PERWATT_API Communicator {
 public:
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Transfer> send(std::span<const std::byte> message, int to,
                                                       int tag) = 0;
  [[nodiscard]] virtual std::unique_ptr<Transfer> receive(std::span<std::byte> message, int from,
                                                          int tag) = 0;

  [[nodiscard]] virtual std::unique_ptr<Transfer> barrier() = 0;
  [[nodiscard]] virtual std::unique_ptr<Transfer> broadcast(std::span<std::byte> bytes,
                                                            int root) = 0;
  [[nodiscard]] virtual std::unique_ptr<Transfer> all_reduce(std::span<double> values,
                                                             Reduction how) = 0;
  /// Rank r gives the elements from starts[r] up to starts[r + 1] of `all`, and they reach the same
  /// place on rank `root`, or on every rank if there is none. Only ranks that receive need `all`.
  [[nodiscard]] virtual std::unique_ptr<Transfer> gather(const void* own, void* all,
                                                         int element_bytes,
                                                         std::span<const int> starts,
                                                         std::optional<int> root) = 0;
  /// Sends out[r] to rank r, and receives in[r] from it.
  [[nodiscard]] virtual std::unique_ptr<Transfer> all_to_all(
      std::span<const std::span<const std::byte>> out,
      std::span<const std::span<std::byte>> in) = 0;

  /// Makes a communicator of `members`, numbered in that order. They alone call this, together.
  [[nodiscard]] virtual std::unique_ptr<Communicator> subset(std::span<const int> members) = 0;
};

}  // namespace perwatt
