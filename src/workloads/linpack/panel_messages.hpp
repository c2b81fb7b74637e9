#pragma once

#include <list>
#include <vector>

#include "workloads/linpack/grid_ranks.hpp"
#include "workloads/linpack/schedule.hpp"

namespace perwatt::linpack {

/// A panel's rows travel in pieces of this size, so that a rank passes one on as the next arrives.
[[nodiscard]] constexpr Index piece_bytes(Index body_bytes) {
  return std::max(Index{1} << 20, divide_up(body_bytes, 32));
}

/// Carries out a schedule's messages, and never waits for one. One thread at a time may use it.
///
/// A panel goes round its process row. Within a process column the rows bound for the top are
/// gathered on every rank in ⌈log₂ P⌉ rounds, while the displaced ones go straight to their ranks.
class PanelMessages {
 public:
  PanelMessages(Grid grid, const GridRanks& ranks, Kernels& kernels)
      : grid_(grid), ranks_(ranks), kernels_(kernels) {}

  void start(const Task& task);
  /// Moves every message along, and returns the tasks that have ended.
  [[nodiscard]] std::vector<Task> poll();

 private:
  struct Request {
    Task task;
    /// What must arrive before the next send, in order.
    Transfers awaited;
    std::size_t arrived = 0;
    Transfers others;
    /// Of an exchange: how many ranks' rows are here or awaited.
    int gathered = 1;
  };

  [[nodiscard]] std::vector<std::span<std::byte>> pieces(Index k) const;
  void forward(Index k, std::span<std::byte> piece);
  void scatter_displaced(Request& request) const;
  [[nodiscard]] bool advance_broadcast(Request& request);
  [[nodiscard]] bool advance_row_swap(Request& request) const;

  Grid grid_;
  const GridRanks& ranks_;
  Kernels& kernels_;
  std::list<Request> requests_;
  std::array<Transfers, panel_slots> forwarded_;
};

}  // namespace perwatt::linpack
