#pragma once

#include <atomic>
#include <cmath>
#include <future>
#include <mutex>
#include <numeric>

#include "backends/cpu/thread_pool.hpp"
#include "workloads/linpack/cpu/blocking.hpp"

namespace perwatt::linpack {

/// Lends the CPUs to one streamed product at a time. They get the share of its rows that lets them
/// finish with the GPU, going by the rates of both in the products so far.
template <class Real>
class CpuShare {
 public:
  explicit CpuShare(cpu::ThreadPool& pool) : pool_(pool) {}

  /// Whoever uses the CPUs' threads holds this lock, so that two jobs do not compete for them.
  [[nodiscard]] std::mutex& pool_lock() { return pool_lock_; }
  [[nodiscard]] double flops_done() const { return flops_done_; }

  /// Does `product`, whose B is in plain rows: its first rows by `on_gpu(rows)`, and the others
  /// here.
  template <class OnGpu>
  void split(const Product<Real>& product, OnGpu on_gpu) {
    std::unique_lock lock{pool_lock_, std::try_to_lock};
    const double share =
        cpu_rate_ > 0 && gpu_rate_ > 0 ? cpu_rate_ / (cpu_rate_ + gpu_rate_) : first_share;
    const Index own =
        lock ? std::min(
                   round_up(std::lround(share * static_cast<double>(product.rows)) + 1, tile_rows),
                   product.rows / 2)
             : 0;
    const Range theirs{0, product.rows - own};
    std::future<void> on_cpus;
    if (own > 0) {
      const Product<Real> part = product.part({theirs.end, product.rows});
      on_cpus = std::async(std::launch::async,
                           [this, part] { timed(part, cpu_rate_, [&] { subtract(part); }); });
      flops_done_ += flops(part);
    }
    timed(product.part(theirs), gpu_rate_, [&] { on_gpu(theirs); });
    if (on_cpus.valid()) on_cpus.get();
  }

 private:
  static constexpr double first_share = 1.0 / 32;

  static double flops(const Product<Real>& p) {
    return 2.0 * static_cast<double>(p.rows * p.columns * p.depth);
  }

  template <class Work>
  static void timed(const Product<Real>& product, std::atomic<double>& rate, Work work) {
    const Seconds start = now();
    work();
    // The narrow update of the right-hand side runs at a different rate, and so is not counted.
    if (product.columns < product.depth) return;
    const double latest = flops(product) / (now() - start).value, before = rate;
    rate = before == 0 ? latest : before + (latest - before) / 4;
  }

  /// A GPU's blocks are far too large for the caches, so each thread packs a piece of B at a time.
  void subtract(const Product<Real>& product) {
    constexpr Index piece = 256;
    const Index across = divide_up(product.columns, piece),
                down = divide_up(Index{2} * pool_.size(), across);
    std::vector<Index> in_order(piece);
    std::iota(in_order.begin(), in_order.end(), 0);
    pool_.parallel_for(across * down, [&](Index item, int /*worker*/) {
      const Index left = item % across * piece, columns = std::min(piece, product.columns - left);
      const Product<Real> part = product.part(Range{0, product.rows}.part(item / across, down));
      std::vector<Real> strips(std::min(piece, product.depth) * round_up(columns, simd_.lanes));
      for (Index top = 0; top < product.depth; top += piece) {
        const Index depth = std::min(piece, product.depth - top);
        simd_.gather_strips(part.b.from(top, left), in_order.data(), depth, columns, strips.data(),
                            depth);
        subtract_in_pieces<Real>({.rows = part.rows,
                                  .columns = columns,
                                  .depth = depth,
                                  .a = part.a.from(0, top),
                                  .b = {strips.data()},
                                  .c = part.c.from(0, left)},
                                 simd_, pool_.placement().caches);
      }
    });
  }

  cpu::ThreadPool& pool_;
  SimdKernels<Real> simd_ = simd_kernels<Real>();
  std::mutex pool_lock_;
  std::atomic<double> cpu_rate_ = 0, gpu_rate_ = 0, flops_done_ = 0;
};

}  // namespace perwatt::linpack
