#include "workloads/linpack/cpu/row_moves.hpp"

#include <map>
#include <numeric>

namespace perwatt::linpack {

RowMoves net_moves(std::span<const Index> pivots) {
  const Index top = std::ssize(pivots);
  RowMoves moves{.source = std::vector<Index>(top)};
  std::iota(moves.source.begin(), moves.source.end(), 0);
  std::map<Index, Index> below;
  for (Index i = 0; i < top; ++i) {
    const Index row = pivots[i];
    std::swap(moves.source[i],
              row < top ? moves.source[row] : below.try_emplace(row, row).first->second);
  }
  for (const auto& [to, from] : below) moves.displaced.push_back({from, to});
  return moves;
}

}  // namespace perwatt::linpack
