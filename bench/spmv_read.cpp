// bench_spmv_read FILE: prints the seconds from a Matrix Market file to sorted compressed rows.
#include <iostream>

#include "workloads/spmv/matrix_source.hpp"

int main(int argc, char** argv) try {
  using namespace perwatt;
  const Seconds start = now();
  cpu::ThreadPool pool{cpu::thread_count(0)};
  const auto matrix = spmv::read_market(argv[argc - 1], 1e300, pool);
  std::cout << (now() - start).value << ' ' << matrix.view().entries() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
