// bench_linpack_peer LIBRARY N REPEATS
// Solves HPL's system, stored by columns on huge pages, with a LAPACK's dgetrf and dgetrs, and
// prints the median Gflop/s. The LIBRARY "perwatt" times the whole of our library call instead.

#include <cstdio>
#include <cstdlib>
#include <functional>

#include "backends/cpu/huge_buffer.hpp"
#include "core/shared_library.hpp"
#include "core/statistics.hpp"
#include "perwatt/linpack.hpp"
#include "workloads/linpack/residual.hpp"
#include "workloads/linpack/system.hpp"

namespace {

using namespace perwatt;

/// Takes A, and b, which it replaces with x.
using Solve = std::function<void(double*, std::vector<double>&)>;

Solve lapack_solver(const std::string& name, int n) {
  const SharedLibrary library{name};
  auto* factor = library.function<void(int*, int*, double*, int*, int*, int*)>("dgetrf_");
  auto* substitute = library.function<void(const char*, int*, int*, double*, int*, int*, double*,
                                           int*, int*, std::size_t)>("dgetrs_");
  if (factor == nullptr || substitute == nullptr) throw Error("No LAPACK: " + library.error());
  return [=, pivots = std::vector<int>(n)](double* a, std::vector<double>& b) mutable {
    int one = 1;
    int info = 0;
    factor(&n, &n, a, &n, pivots.data(), &info);
    substitute("N", &n, &one, a, &n, pivots.data(), b.data(), &n, &info, 1);
  };
}

void solve_with_perwatt(const double* a, std::vector<double>& b) {
  b = linpack::solve({.values = {a, b.size() * b.size()}, .n = b.size()}, b).x;
}

double median_gflops(const Solve& solve, Index n, int repeats) {
  cpu::ThreadPool pool{cpu::thread_count(0)};
  const linpack::HplSystem system{n};
  const cpu::HugeBuffer<double> a{n * n};
  std::vector<double> x(n);
  std::vector<double> rates;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    pool.for_each_worker([&](int worker) {
      const Range own = Range{0, n}.part(worker, pool.size());
      for (Index j = own.begin; j < own.end; ++j)
        system.fill({0, n}, {j, j + 1}, a.data() + j * n, 1);
    });
    system.fill({0, n}, {n, n + 1}, x.data(), 1);
    const Seconds start = now();
    solve(a.data(), x);
    rates.push_back(linpack::flop_count(n) / (now() - start).value / 1e9);
    if (linpack::scaled_residual(system, x, pool) >= linpack::residual_limit) {
      throw Error("The solution is wrong.");
    }
  }
  return median(rates);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw InputError("Usage: bench_linpack_peer LIBRARY N REPEATS");
  const std::string library = argv[1];
  const int n = std::stoi(argv[2]);
  const Solve solve = library == "perwatt" ? solve_with_perwatt : lapack_solver(library, n);
  std::printf("%f\n", median_gflops(solve, n, std::stoi(argv[3])));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
