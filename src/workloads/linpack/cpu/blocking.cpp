#include "workloads/linpack/cpu/blocking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "perwatt/errors.hpp"

namespace perwatt::linpack {
namespace {

constexpr Index word = sizeof(double);
constexpr std::size_t largest_block = 2048;

}  // namespace

Index block_granule(const SimdKernels& simd) { return std::lcm(tile_rows, simd.strip); }

Index choose_block_size(Index n, std::size_t requested, int threads, const cpu::Caches& caches) {
  const Index granule = block_granule(simd_kernels());
  if (requested > largest_block) {
    throw InputError(fmt::format("A block size of {} is above {}.", requested, largest_block));
  }
  if (requested > 0) return round_up(std::min(static_cast<Index>(requested), n), granule);
  // A deeper product crosses C less often, as long as its slice of A stays within a third of L1.
  const double by_cache = 0.35 * static_cast<double>(caches.level1) / (tile_rows * word);
  // Panels take a share of the time that grows as block / n, and crossing C as 1 / block.
  const double by_size = 3 * std::sqrt(static_cast<double>(n));
  // Late steps must still have a tile for each thread.
  const double by_threads = static_cast<double>(n) / (6 * std::sqrt(threads));
  const double wanted = std::min({by_cache, by_size, by_threads});
  return std::max(std::lround(wanted / static_cast<double>(granule)), 1L) * granule;
}

void subtract_in_pieces(const Product& product, const SimdKernels& simd,
                        const cpu::Caches& caches) {
  // A pass keeps its strips of B in half of L2. The rows of A that it reads wait in L3 for the
  // next.
  const Index strips = divide_up(product.columns, simd.strip);
  const Index strips_in_cache = caches.level2 / 2 / (product.depth * simd.strip * word);
  const Index passes = divide_up(strips, std::max(strips_in_cache, Index{1}));
  const Index waiting_bytes = std::min(caches.level3 / 4, 2 * caches.level2);
  const Index rows =
      round_up(std::max(waiting_bytes / (product.depth * word), product.depth), tile_rows);
  for (Index top = 0; top < product.rows; top += rows) {
    for (Index pass = 0; pass < passes; ++pass) {
      const Range some = Range{0, strips}.part(pass, passes);
      const Index left = some.begin * simd.strip;
      simd.subtract_product({.rows = std::min(rows, product.rows - top),
                             .columns = std::min(some.end * simd.strip, product.columns) - left,
                             .depth = product.depth,
                             .a = product.a.from(top, 0),
                             .b = product.b + left * product.depth,
                             .c = product.c.from(top, left)});
    }
  }
}

}  // namespace perwatt::linpack
