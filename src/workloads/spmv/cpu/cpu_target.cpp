#include <cmath>
#include <numeric>

#include "workloads/spmv/cpu/simd_kernels.hpp"
#include "workloads/spmv/sell.hpp"
#include "workloads/spmv/target.hpp"

namespace perwatt::spmv {
namespace {

/// If tiles would read more bytes of x than this for each entry, a gather pass moves less.
constexpr double most_reread_bytes = 16;
/// Up to this many bytes of x for each entry, smaller blocks whose sums fit in L1 are faster.
constexpr double cheap_reread_bytes = 8, level1_bytes = 16384;
/// A matrix this small gains nothing from planes.
constexpr Index entries_in_cache = 1 << 18;

/// The values form four streams, or two where a step takes more than a cache line of each.
template <class Real>
int plane_bits(const CsrView<Real>& a, Index slice_size) {
  if (a.entries() <= entries_in_cache) return 0;
  return slice_size * Index{sizeof(Real)} > line_bytes ? 1 : 2;
}

/// In all of the CPU's layouts, workers take blocks, and then the pieces of cut rows are summed.
template <class Real>
class StoredInBlocks : public Stored<Real> {
 public:
  explicit StoredInBlocks(cpu::ThreadPool& pool) : pool_(pool) {}

  void multiply(Product<Real> product, void* /*stream*/, const Poll& poll) final {
    const Partition& parts = partition();
    piece_sums_.resize(parts.pieces());
    product.piece_sums = piece_sums_.data();
    multiply_blocks(product, poll);
    for (const auto& [row, pieces] : parts.cut_rows) {
      product.finish(row, std::accumulate(product.piece_sums + pieces.begin,
                                          product.piece_sums + pieces.end, Real{0}));
    }
  }

 protected:
  [[nodiscard]] virtual const Partition& partition() const = 0;
  virtual void multiply_blocks(const Product<Real>& product, const Poll& poll) = 0;

  /// Calls work(item, worker) for all items. Worker 0 also polls after each of its own.
  template <class Work>
  void share(Range items, const Poll& poll, const Work& work) {
    pool_.parallel_for(items.size(), [&](Index item, int worker) {
      work(items.begin + item, worker);
      if (worker == 0 && poll) poll();
    });
  }

  /// Calls work(block, worker) for the blocks that change y.
  template <class Work>
  void share_blocks(const Product<Real>& product, const Poll& poll, const Work& work) {
    const std::vector<Block>& blocks = partition().blocks;
    share({0, std::ssize(blocks)}, poll, [&](Index block, int worker) {
      if (blocks[block].entries.size() > 0 || product.beta != 1) work(block, worker);
    });
  }

  /// Makes enough blocks for the workers to end together, unless they would be too small to pay.
  [[nodiscard]] BlockLimits limits(const CsrView<Real>& a, Index rows, Index entries) const {
    const Index share =
        std::clamp(round_up(a.entries() / (8 * pool_.size()), 64), Index{4096}, entries);
    return {rows, share, share};
  }

  const SimdKernels<Real> kernels = simd_kernels<Real>();

 private:
  cpu::ThreadPool& pool_;
  std::vector<Real> piece_sums_;
};

template <class Real>
class CpuCsr final : public StoredInBlocks<Real> {
 public:
  CpuCsr(const CsrView<Real>& a, cpu::ThreadPool& pool)
      : StoredInBlocks<Real>(pool),
        partition_(partition_rows(a.starts, this->limits(a, 1 << 13, 1 << 16))),
        starts_(a.rows() + 1),
        indices_(a.entries()),
        values_(a.entries()) {
    std::ranges::copy(a.starts, starts_.begin());
    pool.parallel_for(std::ssize(partition_.blocks), [&](Index block, int /*worker*/) {
      const auto [begin, end] = partition_.blocks[block].entries;
      std::copy_n(a.indices.begin() + begin, end - begin, indices_.begin() + begin);
      std::copy_n(a.values.begin() + begin, end - begin, values_.begin() + begin);
    });
  }

  [[nodiscard]] Index bytes() const override {
    return partition_.bytes() +
           static_cast<Index>(starts_.size_bytes() + indices_.size_bytes() + values_.size_bytes());
  }

 private:
  [[nodiscard]] const Partition& partition() const override { return partition_; }

  void multiply_blocks(const Product<Real>& product, const Poll& poll) override {
    this->share_blocks(product, poll, [&](Index b, int /*worker*/) {
      const Block& block = partition_.blocks[b];
      const Index first = block.entries.begin;
      this->kernels.multiply_rows(
          block, {starts_.data(), indices_.data() + first, values_.data() + first}, product);
    });
  }

  Partition partition_;
  Array<std::uint32_t> starts_;
  Array<Column> indices_;
  Array<Real> values_;
};

template <class Real>
class CpuSell final : public StoredInBlocks<Real> {
 public:
  CpuSell(const CsrView<Real>& a, cpu::ThreadPool& pool)
      : StoredInBlocks<Real>(pool),
        slices_(make_sell(a,
                          {this->kernels.slice_size, this->limits(a, 1 << 11, 1 << 16),
                           plane_bits(a, this->kernels.slice_size)},
                          pool)) {}

  [[nodiscard]] Index bytes() const override { return slices_.bytes(); }

 private:
  [[nodiscard]] const Partition& partition() const override { return slices_.partition; }

  void multiply_blocks(const Product<Real>& product, const Poll& poll) override {
    this->share_blocks(product, poll, [&](Index b, int /*worker*/) {
      this->kernels.multiply_slices(
          slices_.arrays(), {slices_.first_slices[b], slices_.first_slices[b + 1]}, product);
    });
  }

  SellMatrix<Real> slices_;
};

template <class Real>
class CpuTiles final : public StoredInBlocks<Real> {
 public:
  CpuTiles(const CsrView<Real>& a, cpu::ThreadPool& pool, Index block_rows)
      : StoredInBlocks<Real>(pool),
        tiles_(make_tiles(a, this->limits(a, block_rows, 1 << 22), pool)),
        sums_(pool.size() * most_sums) {}

  [[nodiscard]] Index bytes() const override { return tiles_.bytes(); }

 private:
  [[nodiscard]] const Partition& partition() const override { return tiles_.partition; }

  void multiply_blocks(const Product<Real>& product, const Poll& poll) override {
    this->share_blocks(product, poll, [&](Index b, int worker) {
      this->kernels.multiply_tiles(tiles_, b, sums_.data() + worker * most_sums, product);
    });
  }

  Tiles<Real> tiles_;
  cpu::HugeBuffer<Real> sums_;
};

template <class Real>
class CpuGathered final : public StoredInBlocks<Real> {
 public:
  CpuGathered(const CsrView<Real>& a, cpu::ThreadPool& pool, GatherShape shape)
      : StoredInBlocks<Real>(pool),
        a_(make_gathered(a, this->limits(a, shape.block_rows, 1 << 19), shape.tile_bits,
                         std::lround(0.99 * most_growth * static_cast<double>(a.csr_bytes())),
                         pool)),
        sums_(pool.size() * most_sums) {}

  [[nodiscard]] Index bytes() const override { return a_.bytes(); }

 private:
  [[nodiscard]] const Partition& partition() const override { return a_.partition; }

  void multiply_blocks(const Product<Real>& product, const Poll& poll) override {
    for (const Round& round : a_.rounds) {
      this->share({0, a_.tiles()}, poll, [&](Index tile, int /*worker*/) {
        this->kernels.gather_tile(a_, round, tile, product.x);
      });
      this->share(round.blocks, poll, [&](Index block, int worker) {
        this->kernels.add_products(a_, round, block, sums_.data() + worker * most_sums, product);
      });
    }
  }

  Gathered<Real> a_;
  cpu::HugeBuffer<Real> sums_;
};

class CpuTarget final : public Target {
 public:
  CpuTarget(int threads, Index cache_bytes)
      : Target(host_memory(), threads), cache_bytes_(cache_bytes) {}

  [[nodiscard]] Index cache_bytes() const override { return cache_bytes_; }

  std::unique_ptr<Stored<float>> store(const CsrView<float>& a, Layout layout) override {
    return store_any(a, layout);
  }
  std::unique_ptr<Stored<double>> store(const CsrView<double>& a, Layout layout) override {
    return store_any(a, layout);
  }

 private:
  template <class Real>
  std::unique_ptr<Stored<Real>> store_any(const CsrView<Real>& a, Layout layout) {
    if (layout == Layout::csr) return std::make_unique<CpuCsr<Real>>(a, pool);
    if (layout == Layout::sliced) return std::make_unique<CpuSell<Real>>(a, pool);
    const auto most_rows =
        static_cast<double>(std::min(cache_bytes_ / 2 / Index{sizeof(Real)}, most_summed_rows));
    // Each block reads all of x, so one of this many rows would read a byte for each entry.
    const double rows_for_a_byte = static_cast<double>(a.rows()) *
                                   static_cast<double>(a.columns * Index{sizeof(Real)}) /
                                   static_cast<double>(std::max<Index>(a.entries(), 1));
    const auto shape = rows_for_a_byte > most_reread_bytes * most_rows
                           ? gather_shape(a.rows(), a.columns, a.entries(), sizeof(Real))
                           : std::nullopt;
    if (shape) return std::make_unique<CpuGathered<Real>>(a, pool, *shape);
    const double rows = std::max(rows_for_a_byte / cheap_reread_bytes, level1_bytes / sizeof(Real));
    return std::make_unique<CpuTiles<Real>>(a, pool, std::lround(std::min(rows, most_rows)));
  }

  Index cache_bytes_;
};

}  // namespace

std::shared_ptr<Target> make_cpu_target(int threads, Index cache_bytes) {
  return std::make_shared<CpuTarget>(
      threads, cache_bytes > 0 ? cache_bytes : cpu::place_threads(threads).caches.level2);
}

}  // namespace perwatt::spmv
