#include "workloads/spmv/analysis.hpp"

#include <fmt/format.h>

#include <bit>
#include <numeric>

namespace perwatt::spmv {
namespace {

/// The columns that some rows use outside a range, numbered in order. A bit for each column costs
/// less than sorting them.
class Ghosts {
 public:
  Ghosts(std::span<const Column> indices, Index all, Range own) : words_(all / 64 + 1) {
    for (const Column column : indices) {
      if (column < own.begin || column >= own.end)
        words_[column / 64].used |= std::uint64_t{1} << column % 64;
    }
    for (Index w = 0; w < std::ssize(words_); ++w) {
      words_[w].before = std::ssize(columns);
      for (std::uint64_t left = words_[w].used; left != 0; left &= left - 1)
        columns.push_back(static_cast<Column>(64 * w + std::countr_zero(left)));
    }
  }

  /// Counts the ghost columns that lie before `column`.
  [[nodiscard]] Index before(Index column) const {
    const Word& word = words_[column / 64];
    return word.before + std::popcount(word.used & ((std::uint64_t{1} << column % 64) - 1));
  }

  std::vector<Column> columns;

 private:
  struct Word {
    std::uint64_t used = 0;
    Index before = 0;
  };
  std::vector<Word> words_;
};

/// Describes the halo exchange: where each rank's part starts among the incoming and the outgoing
/// elements, and which columns go out.
struct Halo {
  std::vector<Index> incoming;
  std::vector<Index> outgoing{0};
  std::vector<Column> wanted;
};

template <class Value>
std::span<Value> part_for(int rank, std::span<Value> all, std::span<const Index> starts) {
  return all.subspan(starts[rank], starts[rank + 1] - starts[rank]);
}

Halo agree_on_halo(Ghosts& ghosts, std::span<const Index> firsts, const Group& ranks) {
  Halo halo;
  for (const Index first : firsts) halo.incoming.push_back(ghosts.before(first));
  std::vector<Index> asked(ranks.size() + 1), owed(ranks.size());
  std::adjacent_difference(halo.incoming.begin(), halo.incoming.end(), asked.begin());
  ranks.all_to_all(
      [&](int rank) {
        return std::span{&asked[rank + 1], 1};
      },
      [&](int rank) {
        return std::span{&owed[rank], 1};
      });
  std::partial_sum(owed.begin(), owed.end(), std::back_inserter(halo.outgoing));
  halo.wanted.resize(halo.outgoing.back());
  ranks.all_to_all([&](int rank) { return part_for<Column>(rank, ghosts.columns, halo.incoming); },
                   [&](int rank) { return part_for<Column>(rank, halo.wanted, halo.outgoing); });
  return halo;
}

/// Returns the matrix that picks what others want from this rank's x, on whichever device that
/// lies.
template <class Real>
OwnedCsr<Real> picker(std::span<const Column> wanted, Range own) {
  OwnedCsr<Real> picks{own.size(), starts_of(std::ssize(wanted), [](Index /*row*/) { return 1; })};
  std::ranges::transform(wanted, picks.indices.begin(),
                         [&](Column column) { return static_cast<Column>(column - own.begin); });
  std::ranges::fill(picks.values, 1);
  return picks;
}

template <class Real>
class DistributedMatrix final : public Matrix<Real> {
 public:
  DistributedMatrix(const CsrView<Real>& a, Range own, const Ghosts& ghosts, Halo halo,
                    const Group& ranks, std::shared_ptr<Target> target, const Options& options)
      : target_(std::move(target)),
        ranks_(ranks),
        halo_(std::move(halo)),
        out_(*target_, halo_.outgoing.back()),
        in_(*target_, halo_.incoming.back()),
        pick_(target_->store(picker<Real>(halo_.wanted, own).view(), Layout::sliced)) {
    const auto is_own = [&](Column column) { return column >= own.begin && column < own.end; };
    const auto among_own = [&](Column c) { return is_own(c) ? c - own.begin : -1; };
    const auto among_ghosts = [&](Column c) { return is_own(c) ? -1 : ghosts.before(c); };
    near_ = choose_and_store(select_columns(a, own.size(), among_own).view(), *target_, options);
    far_ = choose_and_store(select_columns(a, halo_.incoming.back(), among_ghosts).view(), *target_,
                            options);
    near_.analysis.stored_bytes += far_.analysis.stored_bytes + pick_->bytes();
  }

  void multiply(Real alpha, const Real* x, Real beta, Real* y, void* stream) override {
    pick_->multiply({1, x, 0, out_.device()}, stream, {});
    out_.download(stream);
    // Only neighbours talk, so a product costs nothing for the ranks that it has no columns from.
    Transfers transfers;
    for (int step = 1; step < ranks_.size(); ++step) {
      const int from = ranks_.neighbour(-step), to = ranks_.neighbour(step);
      if (const auto part = part_for(from, in_.host(), halo_.incoming); !part.empty())
        ranks_.receive(part, from, transfers);
      if (const auto part = part_for(to, out_.host(), halo_.outgoing); !part.empty())
        ranks_.send(part, to, transfers);
    }
    // MPI moves large messages only while it is being called.
    near_.stored->multiply({alpha, x, beta, y}, stream, [&] { test_all(transfers); });
    wait_for(transfers);
    in_.upload(stream);
    far_.stored->multiply({alpha, in_.device(), 1, y}, stream, {});
  }

  [[nodiscard]] const Analysis& analysis() const override { return near_.analysis; }

 private:
  std::shared_ptr<Target> target_;
  Group ranks_;
  Halo halo_;
  MirroredVector<Real> out_, in_;
  std::unique_ptr<Stored<Real>> pick_;
  Analysed<Real> near_, far_;
};

}  // namespace

template <class Real>
std::unique_ptr<Matrix<Real>> distribute(const CsrView<Real>& own_rows, Index own_columns,
                                         const Group& ranks, std::shared_ptr<Target> target,
                                         const Options& options) {
  const std::vector<Index> counts = ranks.all_gather(std::vector{own_columns});
  std::vector<Index> firsts{0};
  std::partial_sum(counts.begin(), counts.end(), std::back_inserter(firsts));
  for (const Index columns : {ranks.min(own_rows.columns), ranks.max(own_rows.columns)}) {
    if (columns != firsts.back())
      throw InputError(fmt::format("The ranks hold {} reals of x, and the matrix needs {}.",
                                   firsts.back(), columns));
  }
  const Range own{firsts[ranks.rank()], firsts[ranks.rank() + 1]};
  Ghosts ghosts{own_rows.indices, own_rows.columns, own};
  Halo halo = agree_on_halo(ghosts, firsts, ranks);
  return std::make_unique<DistributedMatrix<Real>>(own_rows, own, ghosts, std::move(halo), ranks,
                                                   std::move(target), options);
}

template std::unique_ptr<Matrix<float>> distribute(const CsrView<float>&, Index, const Group&,
                                                   std::shared_ptr<Target>, const Options&);
template std::unique_ptr<Matrix<double>> distribute(const CsrView<double>&, Index, const Group&,
                                                    std::shared_ptr<Target>, const Options&);

}  // namespace perwatt::spmv
