#include "workloads/linpack/row_swap.hpp"

#include <map>
#include <numeric>

namespace perwatt::linpack {

RowSwap row_swap_of(Grid grid, Index k, std::span<const Index> pivots) {
  const Index top = std::ssize(pivots), first = k * grid.block;
  std::vector<Index> source(top);
  std::iota(source.begin(), source.end(), 0);
  std::map<Index, Index> below;
  for (Index i = 0; i < top; ++i) {
    const Index row = pivots[i];
    std::swap(source[i], row < top ? source[row] : below.try_emplace(row, row).first->second);
  }

  const auto [ranks, own] = grid.down;
  const auto owner = [&](Index row) { return grid.down.owner((first + row) / grid.block); };
  std::vector<std::vector<Index>> top_rows_from(ranks), places_on(ranks);
  for (Index i = 0; i < top; ++i) top_rows_from[owner(source[i])].push_back(i);
  for (const auto& displaced : below) places_on[owner(displaced.first)].push_back(displaced.first);

  RowSwap swap{.gathered_starts = {0}, .order = std::vector<Index>(top), .displaced_starts = {0}};
  for (int rank = 0; rank < ranks; ++rank) {
    Index gathered = swap.gathered_starts.back();
    for (const Index i : top_rows_from[(own + rank) % ranks]) swap.order[i] = gathered++;
    swap.gathered_starts.push_back(gathered);
    swap.displaced_starts.push_back(swap.displaced_starts.back() + std::ssize(places_on[rank]));
    if (!grid.down.owns(k)) continue;
    for (const Index to : places_on[rank])
      swap.displaced_from.push_back(grid.local_row(first + below[to]));
  }
  for (const Index i : top_rows_from[own])
    swap.sources.push_back(grid.local_row(first + source[i]));
  for (const Index to : places_on[own]) swap.displaced_to.push_back(grid.local_row(first + to));
  return swap;
}

}  // namespace perwatt::linpack
