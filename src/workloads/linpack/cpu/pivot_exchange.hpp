#pragma once

#include <algorithm>
#include <vector>

#include "backends/mpi/group.hpp"

namespace perwatt::linpack {

/// HPL's combined pivot search and row swap within a process column. An offer carries its row and
/// the row that the pivot will displace, so ⌈log₂ P⌉ messages both find the pivot and swap the
/// rows. MPI's collectives would need two operations for each pivot.
template <class Real>
class PivotExchange {
 public:
  struct Offer {
    /// This is negative if the rank has no candidate.
    double magnitude = -1;
    Index row = 0;
    /// This is 1 if the displaced row is present. It is as wide as `row`, so that no padding is
    /// sent.
    Index has_displaced = 0;
  };

  PivotExchange(const Group& column, Index widest)
      : column_(column), own_(message_bytes(widest)), other_(own_.size()) {}

  [[nodiscard]] static constexpr Index message_bytes(Index width) {
    return Index{sizeof(Offer)} + 2 * width * Index{sizeof(Real)};
  }

  [[nodiscard]] Offer& offer() { return *reinterpret_cast<Offer*>(own_.data()); }
  /// Returns the offered row, which the displaced row follows.
  [[nodiscard]] Real* rows() { return reinterpret_cast<Real*>(own_.data() + sizeof(Offer)); }

  /// Leaves every rank with the largest offer. Among equal ones, the lowest row wins.
  void agree(Index width) {
    const auto& theirs = *reinterpret_cast<const Offer*>(other_.data());
    const auto* their_rows = reinterpret_cast<const Real*>(other_.data() + sizeof(Offer));
    for (int step = 1; step < column_.size(); step *= 2) {
      column_.exchange(std::span{own_}.first(message_bytes(width)), column_.neighbour(step),
                       std::span{other_}.first(message_bytes(width)), column_.neighbour(-step));
      if (std::pair{theirs.magnitude, -theirs.row} > std::pair{offer().magnitude, -offer().row}) {
        offer().magnitude = theirs.magnitude;
        offer().row = theirs.row;
        std::copy_n(their_rows, width, rows());
      }
      if (theirs.has_displaced == 0) continue;
      offer().has_displaced = 1;
      std::copy_n(their_rows + width, width, rows() + width);
    }
  }

 private:
  Group column_;
  std::vector<std::byte> own_;
  std::vector<std::byte> other_;
};

}  // namespace perwatt::linpack
