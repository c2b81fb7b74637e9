// This file is built twice: as the openmp back end, and as openacc.
#include "backends/directives/directives.hpp"
#include "workloads/nbody/device/device_engine.hpp"

namespace perwatt::nbody {
namespace {

/// Neither model has shared memory that all compilers honour. A warp's threads read the same
/// source at once, so the cache serves as the tile.
struct DirectivesModel : directives::Runtime {
  template <class Real>
  using Math = ScalarMath<Real, StandardFunctions>;
#ifdef PERWATT_VECTORISED_TARGETS
  using Variants = std::tuple<Variant<8, 2>, Variant<16, 1>, Variant<32, 1>>;
#else
  using Variants = std::tuple<Variant<4, 4>, Variant<2, 8>, Variant<8, 1>>;
#endif
  static constexpr bool has_third_law = false;

  static std::vector<Shape> shapes(bool /*third_law*/) {
    return shapes_of(Variants{}, {{run_length, 1}});
  }

  static void wait() {}

  template <class Step>
  static void for_each(int count, Step step) {
    PERWATT_OFFLOAD(count, step)
    for (int i = 0; i < count; ++i) step(i);
  }

  template <class Kernel, class Real>
  struct Thread {
    ForceJob<Real> job;
    int groups;

    PERWATT_DEVICE void operator()(int thread) const {
      const int slice = thread / groups, first = thread % groups * Kernel::size;
      Kernel targets{job, first, 1};
      for (int start = slice * job.slice_length; start < job.slice_end(slice); start += run_length)
        targets.add_run(job.sources + start, start, {first, first + Kernel::size});
      targets.store(slice);
    }
  };

  template <class Kernel, class Real>
  static void forces(const ForceJob<Real>& job, const Shape& /*shape*/) {
    const auto groups = static_cast<int>(divide_up(job.target_count, Kernel::size));
    for_each(groups * job.slices(), Thread<Kernel, Real>{job, groups});
  }
};

}  // namespace
}  // namespace perwatt::nbody

PERWATT_MODULE(perwatt::nbody::ModuleOf<perwatt::nbody::DirectivesModel>)
