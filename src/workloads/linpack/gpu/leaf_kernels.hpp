// LU of a few columns of a panel, in the language that CUDA and HIP share.
//
// Each pivot is one launch, so that no block waits for another and a panel can slip in between the
// blocks of an update. A launch eliminates one column and searches the next. Each of its blocks
// leaves its best row for the next launch, which therefore never reads a row that it may rewrite.
#pragma once

#include <algorithm>

#include "backends/gpu/runtime.hpp"
#include "workloads/linpack/gpu/accelerator.hpp"

namespace perwatt::linpack {

constexpr int leaf_threads = 256;
constexpr int most_leaf_blocks = 128;

template <class Real>
struct Offers {
  double magnitudes[most_leaf_blocks];
  Index rows[most_leaf_blocks];
  Real offered[most_leaf_blocks][leaf_width];
  Real diagonal[leaf_width];
};

/// Rows count from the leaf's first diagonal entry.
template <class Real>
struct LeafJob {
  Real* a;
  Index stride;
  Index rows;
  int width;
  bool pivots_rows;
  /// The leaf's first column within the panel.
  Index first;
  Index* pivots;
  Index* zero_pivot;
  /// There are two sets of offers, used in turn. `copy` holds the leaf by columns, so that loads
  /// coalesce.
  Offers<Real>* offers;
  Real* copy;
};

struct Best {
  double magnitude;
  Index row;
  int block;

  __device__ void consider(const Best& other) {
    if (other.magnitude > magnitude || (other.magnitude == magnitude && other.row < row))
      *this = other;
  }
};

/// Returns the best of the whole block, for each of its threads.
__device__ inline Best best_in_block(Best own) {
  __shared__ Best bests[leaf_threads];
  const auto thread = static_cast<int>(threadIdx.x);
  __syncthreads();
  bests[thread] = own;
  for (int reach = leaf_threads / 4; reach > 0; reach /= 4) {
    __syncthreads();
    if (thread >= reach) continue;
    for (int other = 1; other < 4; ++other) own.consider(bests[thread + other * reach]);
    bests[thread] = own;
  }
  __syncthreads();
  return bests[0];
}

/// Fills `u` with the pivot's row and `displaced` with row j, and returns the pivot's place.
template <class Real>
__device__ Index take_pivot(const LeafJob<Real>& job, int j, Real* u, Real* displaced) {
  const auto thread = static_cast<int>(threadIdx.x);
  const Offers<Real>& offers = job.offers[j % 2];
  const bool has_offer = thread < static_cast<int>(gridDim.x);
  const Best best = best_in_block(
      has_offer ? Best{offers.magnitudes[thread], offers.rows[thread], thread} : Best{-1});
  // The reciprocal of anything smaller overflows.
  const bool is_zero_pivot = best.magnitude < (sizeof(Real) == 4 ? 0x1p-126 : 0x1p-1022);
  if (thread < job.width) {
    u[thread] = is_zero_pivot && thread == j ? 1 : offers.offered[best.block][thread];
    displaced[thread] = offers.diagonal[thread];
  }
  if (blockIdx.x == 0 && thread == 0) {
    job.pivots[job.first + j] = job.first + best.row;
    if (job.first + j == 0) *job.zero_pivot = -1;
    if (is_zero_pivot && *job.zero_pivot < 0) *job.zero_pivot = job.first + j;
  }
  __syncthreads();
  return best.row;
}

/// Eliminates column j from row i, or for j = −1 copies the row out of the panel. The last column
/// writes it back. Returns the row's entry in column j + 1.
template <class Real>
__device__ Real eliminate_row(const LeafJob<Real>& job, int j, Index i, const Real* u,
                              const Real* replacement) {
  const bool is_last = j + 1 == job.width, is_whole = is_last || replacement != nullptr;
  Real row[leaf_width];
  // This is not read from `row`, since a variable index would move that array to local memory.
  Real l = j < 0 ? 0 : replacement != nullptr ? replacement[j] : job.copy[j * job.rows + i];
  Real next = 0;
#pragma unroll
  for (int c = 0; c < leaf_width; ++c) {
    const bool is_needed = c < job.width && (c >= j || is_whole);
    row[c] = !is_needed ? 0 : replacement != nullptr ? replacement[c] : job.copy[c * job.rows + i];
  }
  const bool is_below = j >= 0 && i > j;
  if (is_below) l /= u[j];
#pragma unroll
  for (int c = 0; c < leaf_width; ++c) {
    if (c >= job.width || (c < j && !is_whole)) continue;
    if (is_below && c >= j) row[c] = c == j ? l : fma(-l, u[c], row[c]);
    if (c == j + 1) next = row[c];
    Real* to = is_last ? &job.a[i * job.stride + c] : &job.copy[c * job.rows + i];
    *to = row[c];
  }
  return next;
}

template <class Real>
__global__ void __launch_bounds__(leaf_threads) eliminate_column(LeafJob<Real> job, int j) {
  __shared__ Real u[leaf_width], displaced[leaf_width];
  const auto thread = static_cast<int>(threadIdx.x);
  const Index pivot = j < 0 ? -1 : take_pivot(job, j, u, displaced);
  const bool is_last = j + 1 == job.width;
  Best own{-1};
  for (Index i = Index{blockIdx.x} * leaf_threads + thread; i < job.rows;
       i += Index{gridDim.x} * leaf_threads) {
    if (i < j && !is_last) continue;
    const Real* replacement = j < 0        ? job.a + i * job.stride
                              : i == j     ? u
                              : i == pivot ? displaced
                                           : nullptr;
    const Real next = eliminate_row(job, j, i, u, replacement);
    // A NaN counts as 0, so that there is always a pivot.
    if (i == j + 1 || (i > j && job.pivots_rows)) own.consider({fmax(fabs(double{next}), 0.0), i});
  }
  if (is_last) return;
  const Best best = best_in_block(own);
  Offers<Real>& offers = job.offers[(j + 1) % 2];
  if (thread == 0) {
    offers.magnitudes[blockIdx.x] = best.magnitude;
    offers.rows[blockIdx.x] = best.row;
  }
  if (thread >= job.width || best.magnitude < 0) return;
  offers.offered[blockIdx.x][thread] = job.copy[thread * job.rows + best.row];
  if (blockIdx.x == 0) offers.diagonal[thread] = job.copy[thread * job.rows + j + 1];
}

/// Exchanges the rows of the panel's other columns, a thread to a column.
template <class Real>
__global__ void exchange_panel_rows(Real* panel, Index stride, Index width, Range leaf,
                                    const Index* pivots) {
  const Index c = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (c >= width || (c >= leaf.begin && c < leaf.end)) return;
  for (Index j = leaf.begin; j < leaf.end; ++j) {
    Real &top = panel[j * stride + c], &other = panel[pivots[j] * stride + c];
    const Real displaced = top;
    top = other;
    other = displaced;
  }
}

template <class Real>
void launch_leaf(const Leaf<Real>& leaf, gpu::Stream stream) {
  static_assert(2 * sizeof(Offers<Real>) <= 8 * leaf_workspace_size(0));
  const Index first = leaf.columns.begin;
  auto* offers = static_cast<Offers<Real>*>(leaf.workspace);
  const LeafJob<Real> job{.a = leaf.panel[first] + first,
                          .stride = leaf.panel.stride,
                          .rows = leaf.rows - first,
                          .width = static_cast<int>(leaf.columns.size()),
                          .pivots_rows = leaf.pivots_rows,
                          .first = first,
                          .pivots = leaf.pivots,
                          .zero_pivot = leaf.zero_pivot,
                          .offers = offers,
                          .copy = reinterpret_cast<Real*>(offers + 2)};
  const unsigned blocks =
      std::min<unsigned>(gpu::blocks_for(job.rows, leaf_threads), most_leaf_blocks);
  for (int j = -1; j < job.width; ++j)
    gpu::launch(eliminate_column<Real>, blocks, leaf_threads, stream, job, j);
  if (!leaf.pivots_rows) return;
  gpu::launch(exchange_panel_rows<Real>, gpu::blocks_for(leaf.width, 128), 128, stream,
              leaf.panel.data, leaf.panel.stride, leaf.width, leaf.columns,
              static_cast<const Index*>(leaf.pivots));
}

}  // namespace perwatt::linpack
