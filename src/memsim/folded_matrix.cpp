#include "memsim/folded_matrix.hpp"

#include <algorithm>

namespace perwatt::memsim {
namespace {

/// A test value that is not zero, is exact as a float, and differs for numbers under 2²³ apart.
double distinct_value(Index number) {
  constexpr std::uint32_t fractions = 1 << 23;
  return 1 + static_cast<double>(static_cast<std::uint32_t>(number) * 2654435761U % fractions) /
                 fractions;
}

std::vector<double> distinct_values(Index count) {
  std::vector<double> values(count);
  for (Index i = 0; i < count; ++i) values[i] = distinct_value(i);
  return values;
}

}  // namespace

FoldedMatrix::FoldedMatrix(const spmv::CsrView<double>& a, cpu::ThreadPool& workers)
    : rows_(a.rows()),
      entries_(a.entries()),
      x_(distinct_values(a.columns)),
      slices_(make_sell(a, spmv::warp_sell, workers)),
      reference_(a, x(), workers) {
  indices_.reserve(slices_.values.size());
  slices_.for_each_slot([&](const spmv::Slot<double>& slot) { indices_.push_back(slot.column); });
}

bool FoldedMatrix::gives_product(std::span<const double> stream) const {
  if (stream.size() != indices_.size()) return false;
  std::vector<double> y(rows_);
  slices_.for_each_slot([&, next = stream.begin()](const spmv::Slot<double>& slot) mutable {
    const double value = *next++;
    if (!slot.is_padding) y[slot.row] += slot.value * value;
  });
  return reference_.error<double>(y) < 1;
}

std::vector<double> FoldedMatrix::numbered_stream() const {
  return distinct_values(std::ssize(indices_));
}

bool FoldedMatrix::is_scattered(std::span<const double> vector) const {
  std::vector<double> expected(x_.size());
  for (Index k = 0; k < std::ssize(indices_); ++k) expected[indices_[k]] = distinct_value(k);
  return std::ranges::equal(vector, expected);
}

}  // namespace perwatt::memsim
