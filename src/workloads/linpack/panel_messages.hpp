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

/// Carries out the panel broadcasts and row swaps, and never waits. One thread at a time may use
/// it.
///
/// As in HPL, a panel goes round its process row in pieces, reaching the next panel's owner first.
/// Within a process column the pivot rows are gathered on every rank in ⌈log₂ P⌉ rounds, and the
/// displaced rows go straight to their ranks. Many of these are in flight at once, and ranks start
/// them in different orders, which MPI's collectives do not allow.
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
    /// These receives must complete, in order, before the next send.
    Transfers awaited;
    std::size_t arrived = 0;
    Transfers others;
    /// In a row swap, this counts the ranks whose rows have arrived or are awaited.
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
