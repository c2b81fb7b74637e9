// bench_linpack_kernel N
// Prints the FMA peak and the rate of the update alone, in Gflop/s on every thread. The update is
// that of a solve's first step, with the matrix in memory and not in cache.

#include <atomic>
#include <cstdio>

#include "backends/cpu/fma_peak.hpp"
#include "core/statistics.hpp"
#include "workloads/linpack/cpu/blocking.hpp"
#include "workloads/linpack/cpu/cpu_kernels.hpp"
#include "workloads/linpack/hpl_system.hpp"

namespace {

using namespace perwatt;
using namespace perwatt::linpack;

double update_gflops(Kernels& kernels, Grid grid, cpu::Team& team) {
  const Range below{1, grid.steps()};
  constexpr Index pieces = 4;
  std::atomic<Index> next = 0;
  const Seconds start = now();
  team.run([&](int /*worker*/) {
    for (Index task = 0; (task = next++) < below.size() * pieces;) {
      kernels.subtract_product(0, 1 + task / pieces, below.part(task % pieces, pieces));
    }
  });
  const auto side = static_cast<double>(grid.span(below).size());
  return 2 * side * side * static_cast<double>(grid.block) / (now() - start).value / 1e9;
}

}  // namespace

int main(int argc, char** argv) try {
  const Index n = argc > 1 ? std::stol(argv[1]) : 10'000;
  cpu::Team team{cpu::place_threads(cpu::thread_count(0))};
  const Grid grid{n, choose_block_size(n, 0, team.size(), team.caches())};
  const auto kernels = make_cpu_kernels(grid, team, "");
  kernels->load(HplSystem{n});
  std::vector<double> peaks;
  std::vector<double> rates;
  for (int repeat = 0; repeat < 5; ++repeat) {
    peaks.push_back(cpu::measure_fma_peak(team));
    rates.push_back(update_gflops(*kernels, grid, team));
  }
  std::printf("%f %f\n", median(peaks), median(rates));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
