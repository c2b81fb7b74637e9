// bench_linpack_kernel N
// Prints the FMA peak and the rate of the update alone, in Gflop/s on every thread. The update is
// that of a solve's second step, with the matrix in memory and not in cache.

#include <cstdio>

#include "backends/cpu/fma_peak.hpp"
#include "core/statistics.hpp"
#include "workloads/linpack/prediction.hpp"

int main(int argc, char** argv) try {
  using namespace perwatt;
  const Index n = argc > 1 ? std::stol(argv[1]) : 10'000;
  linpack::Solver solver{{n},
                         linpack::find_resources({}, 0, memory_budget(Host::from_environment()))};
  std::vector<double> peaks;
  std::vector<double> rates;
  for (int repeat = 0; repeat < 3; ++repeat) {
    solver.kernels().load(linpack::HplSystem{n});
    peaks.push_back(cpu::measure_fma_peak(solver.pool()));
    rates.push_back(time_kernels(solver).product / 1e9);
  }
  std::printf("%f %f\n", median(peaks), median(rates));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
