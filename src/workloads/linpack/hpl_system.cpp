#include "workloads/linpack/system.hpp"

#include <algorithm>
#include <utility>

#include "workloads/linpack/generator.hpp"

namespace perwatt::linpack {

// The sequence runs down the columns, so each column keeps a state of its own.
void HplSystem::fill(Range rows, Range columns, double* out, Index stride) const {
  std::vector<std::uint64_t> states(columns.size());
  const Jump next_column = Jump::by(n_);
  std::uint64_t state = state_at(n_, rows.begin, columns.begin);
  for (auto& column_state : states) column_state = std::exchange(state, next_column.apply(state));
  for (Index i = 0; i < rows.size(); ++i) {
    for (Index j = 0; j < columns.size(); ++j) {
      out[i * stride + j] = entry_of(states[j]);
      states[j] = Jump{}.apply(states[j]);
    }
  }
  const Index last = std::min({rows.end, columns.end, std::ssize(diagonal_)});
  for (Index i = std::max(rows.begin, columns.begin); i < last; ++i)
    out[(i - rows.begin) * stride + i - columns.begin] = diagonal_[i];
}

double flop_count(Index n) {
  const auto size = static_cast<double>(n);
  return size * size * (2.0 / 3.0 * size + 1.5);
}

}  // namespace perwatt::linpack
