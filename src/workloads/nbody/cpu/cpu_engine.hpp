// Direct summation on CPUs. The one-sided kernel evaluates all N² terms, in an order that no tuning
// changes. The third-law kernel evaluates each pair of tiles once and locks each tile's sums, so
// its last bits depend on timing.
#pragma once

#include <algorithm>
#include <mutex>

#include "backends/cpu/thread_pool.hpp"
#include "workloads/nbody/cpu/simd_kernels.hpp"

namespace perwatt::nbody {

/// Fewer pairs than this take less time than waking the threads.
constexpr Index pairs_worth_sharing = 100'000;

template <class Real>
class CpuEngine final : public Engine<Real> {
 public:
  explicit CpuEngine(int threads) : pool_(threads) {}

  /// An `unroll` of 2 is the pipelined loop.
  [[nodiscard]] std::vector<Shape> shapes(bool third_law) const override {
    std::vector<Shape> all;
    for (const int unroll : {2, 1}) {
      for (const int tile : third_law ? std::vector{run / 2, run * 3 / 4, run} : std::vector{run})
        all.push_back({.tile = tile, .targets = 1, .unroll = unroll, .threads = pool_.size()});
    }
    return all;
  }

  [[nodiscard]] double evaluated_pairs(const ForcePass& pass) const override {
    return mutual_pairs(count(), pass.third_law ? pass.shape.tile : count());
  }

  void load(const Quad<Real>* bodies, const Quad<Real>* velocities, Index count) override {
    bodies_.assign(bodies, bodies + count);
    velocities_.assign(velocities, velocities + count);
    sums_.assign(count, {});
  }

  void set_forces(const ForcePass& pass) override {
    std::ranges::fill(sums_, Quad<double>{});
    if (pass.third_law) return add_mutual_forces(pass);
    add_forces(pass, bodies_.data(), count());
  }

  void add_forces(const ForcePass& pass, const Quad<Real>* sources, Index source_count) override {
    const Index block = std::clamp<Index>(count() / (8 * pool_.size()), 16, 1024);
    share(divide_up(count(), block), source_count, [&](Index item) {
      const Range targets = part(item, block, count());
      for (Index tile = 0; tile * run < source_count; ++tile)
        interact(pass, targets, sources, part(tile, run, source_count), &sums_[targets.begin],
                 nullptr);
    });
  }

  void advance(Real kick, Real drift) override {
    for (Index i = 0; i < count(); ++i) {
      Quad<Real>&x = bodies_[i], &v = velocities_[i];
      const Quad<Real> a = rounded(sums_[i]);
      v = {v.x + kick * a.x, v.y + kick * a.y, v.z + kick * a.z, 0};
      x = {x.x + drift * v.x, x.y + drift * v.y, x.z + drift * v.z, x.w};
    }
  }

  void read(Field field, Quad<Real>* values) override {
    if (field == Field::forces) {
      std::ranges::transform(sums_, values, rounded);
    } else {
      std::ranges::copy(field == Field::bodies ? bodies_ : velocities_, values);
    }
  }

  void finish() override {}

 private:
  /// The one-sided kernel's tile has this many sources, which take 16 KiB. It sets the order of the
  /// sums, and so is not tuned.
  static constexpr int run = 4096 / sizeof(Real);

  struct Scratch {
    Real tile[8 * run];
    Quad<double> target_sums[run], source_sums[run];
  };
  static_assert(sizeof(Scratch) <= cpu::thread_scratch_bytes);
  static Scratch& scratch() { return *reinterpret_cast<Scratch*>(cpu::thread_scratch()); }

  static Quad<Real> rounded(const Quad<double>& sum) {
    return {Real(sum.x), Real(sum.y), Real(sum.z), Real(sum.w)};
  }
  static Range part(Index which, Index length, Index count) {
    return {which * length, std::min((which + 1) * length, count)};
  }
  [[nodiscard]] Index count() const { return std::ssize(bodies_); }

  void share(Index items, Index source_count, const auto& work) {
    pool_.parallel_for(
        items, [&](Index item, int /*worker*/) { work(item); },
        count() * source_count >= pairs_worth_sharing);
  }

  void interact(const ForcePass& pass, Range targets, const Quad<Real>* sources, Range tile,
                Quad<double>* target_sums, Quad<double>* source_sums) const {
    const Index offset = sources == bodies_.data() ? targets.begin - tile.begin : tile.size();
    kernels_.interact({.targets = &bodies_[targets.begin],
                       .target_count = targets.size(),
                       .sources = sources + tile.begin,
                       .source_count = tile.size(),
                       .targets_offset = offset,
                       .softening_squared = static_cast<Real>(pass.softening_squared),
                       .potential = pass.potential,
                       .is_pipelined = pass.shape.unroll == 2,
                       .target_sums = target_sums,
                       .source_sums = source_sums,
                       .tile = scratch().tile});
  }

  /// Item (d, i) pairs block i with the block d after it, round the circle, so that threads which
  /// work at the same time seldom want the same block's lock.
  void add_mutual_forces(const ForcePass& pass) {
    const Index tile = pass.shape.tile, blocks = divide_up(count(), tile);
    std::vector<std::mutex> locks(blocks);
    const auto add = [&](Range block, const Quad<double>* sums) {
      const std::scoped_lock lock{locks[block.begin / tile]};
      for (Index i = block.begin; i < block.end; ++i) sums_[i] = sums_[i] + *sums++;
    };
    share(blocks * (blocks + 1) / 2, count(), [&](Index item) {
      const Range targets = part(item % blocks, tile, count());
      const Range sources = part((item + item / blocks) % blocks, tile, count());
      const bool is_diagonal = item < blocks;
      Quad<double>*target_sums = scratch().target_sums, *source_sums = scratch().source_sums;
      std::fill_n(target_sums, targets.size(), Quad<double>{});
      interact(pass, targets, bodies_.data(), sources, target_sums,
               is_diagonal ? nullptr : source_sums);
      add(targets, target_sums);
      if (!is_diagonal) add(sources, source_sums);
    });
  }

  cpu::ThreadPool pool_;
  SimdKernels<Real> kernels_ = simd_kernels<Real>();
  std::vector<Quad<Real>> bodies_, velocities_;
  std::vector<Quad<double>> sums_;
};

}  // namespace perwatt::nbody
