#pragma once

#include <list>
#include <vector>

#include "workloads/linpack/grid.hpp"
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

  void start(const Task& task) {
    Request& request = requests_.emplace_back(Request{task});
    const Index k = task.step;
    if (task.kind == Task::Kind::swap_rows) return scatter_displaced(request);
    const Group row = ranks_.for_panel(k);
    for (const auto piece : pieces(k)) {
      if (task.kind == Task::Kind::receive_panel)
        row.receive(piece, row.neighbour(-1), request.awaited);
      if (grid_.across.owns(k)) forward(k, piece);
    }
  }

  /// Moves every message along, and returns the tasks that have ended.
  [[nodiscard]] std::vector<Task> poll() {
    std::vector<Task> ended;
    requests_.remove_if([&](Request& request) {
      const Task& task = request.task;
      const bool has_ended = task.kind == Task::Kind::swap_rows ? advance_row_swap(request)
                             : task.kind == Task::Kind::receive_panel
                                 ? advance_broadcast(request)
                                 : test_all(forwarded_[task.step % panel_slots]);
      if (has_ended) ended.push_back(task);
      return has_ended;
    });
    return ended;
  }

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

  /// Returns the rows from starts[first] up to starts[last] of a buffer.
  [[nodiscard]] std::span<std::byte> rows_between(Rows<std::byte> rows,
                                                  const std::vector<Index>& starts, int first,
                                                  int last) const {
    return {rows.data + starts[first] * rows.stride * grid_.word(),
            rows.data + starts[last] * rows.stride * grid_.word()};
  }

  [[nodiscard]] std::vector<std::span<std::byte>> pieces(Index k) const {
    std::vector all{kernels_.buffers().header(k)};
    const std::span body = kernels_.panel_body(k);
    const Index size = std::ssize(body), piece = piece_bytes(size);
    for (Index at = 0; at < size; at += piece)
      all.push_back(body.subspan(at, std::min(piece, size - at)));
    return all;
  }

  void forward(Index k, std::span<std::byte> piece) {
    const Group row = ranks_.for_panel(k);
    if (row.neighbour(1) != grid_.across.owner(k))
      row.send(piece, row.neighbour(1), forwarded_[k % panel_slots]);
  }

  void scatter_displaced(Request& request) const {
    const Index k = request.task.step, j = request.task.column;
    const Group column = ranks_.for_rows(j);
    const auto rows_for = [&](int rank) {
      const PanelBuffers& buffers = kernels_.buffers();
      return rows_between(buffers.displaced<std::byte>(j), buffers.row_swap(k).displaced_starts,
                          rank, rank + 1);
    };
    if (!grid_.down.owns(k))
      return column.receive(rows_for(column.rank()), grid_.down.owner(k), request.others);
    for (int places = 1; places < column.size(); ++places)
      column.send(rows_for(column.neighbour(places)), column.neighbour(places), request.others);
  }

  [[nodiscard]] bool advance_broadcast(Request& request) {
    const Index k = request.task.step;
    for (; request.arrived < request.awaited.size(); ++request.arrived) {
      if (!request.awaited[request.arrived]->is_done()) return false;
      forward(k, pieces(k)[request.arrived]);
    }
    return true;
  }

  /// This is Bruck's all-gather: a rank that has the rows of d ranks gets those of the next d.
  [[nodiscard]] bool advance_row_swap(Request& request) const {
    const Index k = request.task.step, j = request.task.column;
    const Group column = ranks_.for_rows(j);
    const auto rows_of = [&](int first, int count) {
      const PanelBuffers& buffers = kernels_.buffers();
      return rows_between(buffers.gathered<std::byte>(j), buffers.row_swap(k).gathered_starts,
                          first, first + count);
    };
    while (test_all(request.awaited)) {
      const int have = request.gathered, more = std::min(have, column.size() - have);
      if (more == 0) return test_all(request.others);
      column.receive(rows_of(have, more), column.neighbour(have), request.awaited);
      column.send(rows_of(0, more), column.neighbour(-have), request.others);
      request.gathered += more;
    }
    return false;
  }

  Grid grid_;
  const GridRanks& ranks_;
  Kernels& kernels_;
  std::list<Request> requests_;
  std::array<Transfers, panel_slots> forwarded_;
};

}  // namespace perwatt::linpack
