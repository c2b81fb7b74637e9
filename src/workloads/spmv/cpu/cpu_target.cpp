#include <cmath>
#include <numeric>
#include <thread>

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

/// The plain layout, copied by the workers that will read it.
template <class Real>
struct CsrCopy {
  CsrCopy(const CsrView<Real>& a, BlockLimits limits, cpu::ThreadPool& pool)
      : partition(partition_rows(a.starts, limits)),
        starts(a.rows() + 1),
        indices(a.entries()),
        values(a.entries()) {
    std::ranges::copy(a.starts, starts.begin());
    pool.parallel_for(std::ssize(partition.blocks), [&](Index block, int /*worker*/) {
      const auto [begin, end] = partition.blocks[block].entries;
      std::copy_n(a.indices.begin() + begin, end - begin, indices.begin() + begin);
      std::copy_n(a.values.begin() + begin, end - begin, values.begin() + begin);
    });
  }

  [[nodiscard]] Index bytes() const {
    return partition.bytes() +
           static_cast<Index>(starts.size_bytes() + indices.size_bytes() + values.size_bytes());
  }

  Partition partition;
  Array<std::uint32_t> starts;
  Array<Column> indices;
  Array<Real> values;
};

/// In every format the workers take blocks of rows, and then the pieces of cut rows are summed.
template <class Real, template <class> class Format>
class CpuStored final : public Stored<Real> {
 public:
  /// Each worker gets room for `sums_per_worker` sums of rows.
  CpuStored(Format<Real> a, cpu::ThreadPool& pool, Index sums_per_worker)
      : a_(std::move(a)),
        pool_(pool),
        piece_sums_(a_.partition.pieces()),
        sums_(pool.size() * sums_per_worker) {}

  [[nodiscard]] Index bytes() const override { return a_.bytes(); }

  void multiply(Product<Real> product, void* /*stream*/, const Poll& poll) override {
    product.piece_sums = piece_sums_.data();
    const auto caller = std::this_thread::get_id();
    const auto for_each = [&](Range items, const auto& work) {
      pool_.parallel_for(items.size(), [&](Index item, int worker) {
        work(items.begin + item, worker);
        if (poll && std::this_thread::get_id() == caller) poll();
      });
    };
    if constexpr (std::is_same_v<Format<Real>, Gathered<Real>>) {
      for (const Round& round : a_.rounds) {
        for_each({0, a_.tiles()}, [&](Index tile, int /*worker*/) {
          kernels_.gather_tile(a_, round, tile, product.x);
        });
        for_each(round.blocks, [&](Index b, int worker) {
          kernels_.add_products(a_, round, b, sums_.data() + worker * most_sums, product);
        });
      }
    } else {
      for_each({0, std::ssize(a_.partition.blocks)}, [&](Index b, int worker) {
        const bool changes_y = a_.partition.blocks[b].entries.size() > 0 || product.beta != 1;
        if (changes_y) multiply_block(a_, b, worker, product);
      });
    }
    for (const auto& [row, pieces] : a_.partition.cut_rows) {
      product.finish(row, std::accumulate(product.piece_sums + pieces.begin,
                                          product.piece_sums + pieces.end, Real{0}));
    }
  }

 private:
  void multiply_block(const CsrCopy<Real>& a, Index b, int /*worker*/, Product<Real> product) {
    const Block& block = a.partition.blocks[b];
    const Index first = block.entries.begin;
    kernels_.multiply_rows(
        block, {a.starts.data(), a.indices.data() + first, a.values.data() + first}, product);
  }
  void multiply_block(const SellMatrix<Real>& a, Index b, int /*worker*/, Product<Real> product) {
    kernels_.multiply_slices(a.arrays(), {a.first_slices[b], a.first_slices[b + 1]}, product);
  }
  void multiply_block(const Tiles<Real>& a, Index b, int worker, Product<Real> product) {
    kernels_.multiply_tiles(a, b, sums_.data() + worker * most_sums, product);
  }

  Format<Real> a_;
  cpu::ThreadPool& pool_;
  SimdKernels<Real> kernels_ = simd_kernels<Real>();
  std::vector<Real> piece_sums_;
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
  template <class Real, template <class> class Format>
  std::unique_ptr<Stored<Real>> stored(Format<Real> a, Index sums_per_worker = 0) {
    return std::make_unique<CpuStored<Real, Format>>(std::move(a), pool, sums_per_worker);
  }

  template <class Real>
  std::unique_ptr<Stored<Real>> store_any(const CsrView<Real>& a, Layout layout) {
    // There are enough blocks for the workers to end together, unless they would be too small.
    const auto limits = [&](Index rows, Index most_entries) {
      const Index share = round_up(a.entries() / (Index{8} * pool.size()), 64);
      const Index entries = std::clamp(share, Index{4096}, most_entries);
      return BlockLimits{rows, entries, entries};
    };
    if (layout == Layout::csr) return stored(CsrCopy<Real>{a, limits(1 << 13, 1 << 16), pool});
    if (layout == Layout::sliced) {
      const Index size = simd_kernels<Real>().slice_size;
      return stored(make_sell(a, {size, limits(1 << 11, 1 << 16), plane_bits(a, size)}, pool));
    }
    const auto most_rows =
        static_cast<double>(std::min(cache_bytes_ / 2 / Index{sizeof(Real)}, most_summed_rows));
    // Each block reads all of x, so one of this many rows would read a byte for each entry.
    const double rows_for_a_byte = static_cast<double>(a.rows()) *
                                   static_cast<double>(a.columns * Index{sizeof(Real)}) /
                                   static_cast<double>(std::max<Index>(a.entries(), 1));
    const auto shape = rows_for_a_byte > most_reread_bytes * most_rows
                           ? gather_shape(a.rows(), a.columns, a.entries(), sizeof(Real))
                           : std::nullopt;
    if (shape) {
      const Index room = std::lround(0.99 * most_growth * static_cast<double>(a.csr_bytes()));
      return stored(
          make_gathered(a, limits(shape->block_rows, 1 << 19), shape->tile_bits, room, pool),
          most_sums);
    }
    const double rows = std::max(rows_for_a_byte / cheap_reread_bytes, level1_bytes / sizeof(Real));
    const Index block_rows = std::lround(std::min(rows, most_rows));
    return stored(make_tiles(a, limits(block_rows, 1 << 22), pool), most_sums);
  }

  Index cache_bytes_;
};

}  // namespace

std::shared_ptr<Target> make_cpu_target(int threads, Index cache_bytes) {
  return std::make_shared<CpuTarget>(
      threads, cache_bytes > 0 ? cache_bytes : cpu::place_threads(threads).caches.level2);
}

}  // namespace perwatt::spmv
