#include "workloads/spmv/sources/market_lines.hpp"

#include <bit>
#include <numeric>

namespace perwatt::spmv {
namespace {

/// A stable sort by row in two steps, first into bands of rows and then within each. One step would
/// miss the cache twice for every entry.
class RowSorter {
 public:
  RowSorter(const MarketHeader& header, const Listing& listing, cpu::ThreadPool& pool)
      : header_(header),
        listing_(listing),
        pool_(pool),
        bits_(std::min(static_cast<int>(std::bit_width<std::size_t>(header.rows / 256)), 16)),
        bands_((header.rows >> bits_) + 1),
        next_(pool.size(), std::vector<Index>(bands_)) {}

  OwnedCsr<double> sort() {
    visit_entries(
        [&](Index& next, Position /*at*/, Index /*entry*/, bool /*is_mirrored*/) { ++next; });
    std::vector<Index> firsts{0};
    for (Index band = 0, total = 0; band < bands_; ++band) {
      for (std::vector<Index>& next : next_) total += std::exchange(next[band], total);
      firsts.push_back(total);
    }
    const Array<Index> starts{header_.rows + 1};
    starts.back() = firsts.back();
    a_ = {header_.columns, starts, header_.field == Field::complex};
    rows_in_band_ = Array<std::uint16_t>{firsts.back()};
    deal_into_bands();
    pool_.parallel_for(bands_, [&](Index band, int /*worker*/) {
      sort_band(band, {firsts[band], firsts[band + 1]});
    });
    return a_;
  }

 private:
  /// Each worker has a part of the listing, and its own place in each band.
  template <class Visit>
  void visit_entries(Visit visit) {
    const bool mirrors = header_.symmetry != Symmetry::general;
    pool_.parallel_for(std::ssize(next_), [&](Index part, int /*worker*/) {
      const Range own = Range{0, header_.entries}.part(part, std::ssize(next_));
      for (Index entry = own.begin; entry < own.end; ++entry) {
        const auto [row, column] = listing_.positions[entry];
        visit(next_[part][row >> bits_], {row, column}, entry, false);
        if (mirrors && row != column)
          visit(next_[part][column >> bits_], {column, row}, entry, true);
      }
    });
  }

  void deal_into_bands() {
    const bool is_skew = header_.symmetry == Symmetry::skew;
    const std::array signs{is_skew ? -1.0 : 1.0,
                           is_skew || header_.symmetry == Symmetry::hermitian ? -1.0 : 1.0};
    const Index parts = header_.parts();
    visit_entries([&](Index& next, Position at, Index from, bool is_mirrored) {
      const Index to = next++;
      rows_in_band_[to] = at.row & ((1 << bits_) - 1);
      a_.indices[to] = at.column;
      for (Index part = 0; part < parts; ++part) {
        const double value = listing_.values.empty() ? 1 : listing_.values[from * parts + part];
        a_.values[to * parts + part] = is_mirrored ? signs[part] * value : value;
      }
    });
  }

  void sort_band(Index band, Range entries) const {
    const Index parts = header_.parts(), first_row = band << bits_;
    const auto rows = rows_in_band_.subspan(entries.begin, entries.size());
    std::vector<Index> next(std::min(Index{1} << bits_, header_.rows - first_row));
    for (const std::uint16_t row : rows) ++next[row];
    std::exclusive_scan(next.begin(), next.end(), next.begin(), entries.begin);
    std::ranges::copy(next, a_.starts.begin() + first_row);
    if (std::ranges::is_sorted(rows)) return;
    const std::vector indices(a_.indices.begin() + entries.begin, a_.indices.begin() + entries.end);
    const std::vector values(a_.values.begin() + entries.begin * parts,
                             a_.values.begin() + entries.end * parts);
    for (Index from = 0; from < entries.size(); ++from) {
      const Index to = next[rows[from]]++;
      a_.indices[to] = indices[from];
      a_.values[to * parts] = values[from * parts];
      if (parts == 2) a_.values[2 * to + 1] = values[2 * from + 1];
    }
  }

  const MarketHeader& header_;
  const Listing& listing_;
  cpu::ThreadPool& pool_;
  int bits_;
  Index bands_;
  std::vector<std::vector<Index>> next_;
  OwnedCsr<double> a_;
  Array<std::uint16_t> rows_in_band_;
};

struct RowEntry {
  Column column;
  Index order;
  std::array<double, 2> value;

  bool operator<(const RowEntry& other) const {
    return std::pair{column, order} < std::pair{other.column, other.order};
  }
};

/// Sorts a row by column, and returns true if a column occurs twice.
bool sort_row(const OwnedCsr<double>& a, Range row, std::vector<RowEntry>& entries) {
  const auto columns = a.indices.subspan(row.begin, row.size());
  if (std::ranges::adjacent_find(columns, std::greater_equal{}) == columns.end()) return false;
  const Index parts = a.is_complex ? 2 : 1;
  entries.clear();
  for (Index i = row.begin; i < row.end; ++i)
    entries.push_back({a.indices[i], i, {a.values[i * parts], a.values[(i + 1) * parts - 1]}});
  std::sort(entries.begin(), entries.end());
  for (Index i = row.begin; const RowEntry& entry : entries) {
    a.indices[i] = entry.column;
    std::copy_n(entry.value.begin(), parts, &a.values[i++ * parts]);
  }
  return std::ranges::adjacent_find(columns) != columns.end();
}

void sum_repeats(OwnedCsr<double>& a) {
  const Index parts = a.is_complex ? 2 : 1;
  Index from = 0, to = 0;
  for (Index& end : a.starts.subspan(1)) {
    for (const Index first = to; from < end; ++from) {
      const bool is_new = to == first || a.indices[to - 1] != a.indices[from];
      if (is_new) a.indices[to++] = a.indices[from];
      for (Index part = 0; part < parts; ++part) {
        double& sum = a.values[(to - 1) * parts + part];
        sum = a.values[from * parts + part] + (is_new ? -0.0 : sum);
      }
    }
    end = to;
  }
  a.indices.shorten(to);
  a.values.shorten(to * parts);
}

}  // namespace

OwnedCsr<double> assemble(const MarketHeader& header, const Listing& listing,
                          cpu::ThreadPool& pool) {
  OwnedCsr<double> a = RowSorter{header, listing, pool}.sort();
  std::atomic<bool> has_repeats = false;
  pool.parallel_for_ranges(header.rows, [&](Range rows) {
    std::vector<RowEntry> scratch;
    for (Index row = rows.begin; row < rows.end; ++row) {
      if (sort_row(a, {a.starts[row], a.starts[row + 1]}, scratch)) has_repeats = true;
    }
  });
  if (has_repeats) sum_repeats(a);
  return a;
}

}  // namespace perwatt::spmv
