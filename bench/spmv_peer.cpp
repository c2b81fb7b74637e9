// bench_spmv_peer perwatt|eigen|rsb|MKL-LIBRARY MATRIX THREADS
// Prepares y = Ax as well as the library can. Each turn gives the seconds of a product, the error
// over its bound, the entries, the seconds of our analysis, and our memory over CSR's. Every
// library gets the same arrays, on huge pages.
#include <fmt/format.h>
#include <rsb.h>

#include "core/shared_library.hpp"
#include "perwatt/spmv.hpp"
#include "spmv_eigen.hpp"
#include "turns.hpp"
#include "workloads/spmv/matrix_source.hpp"
#include "workloads/spmv/reference.hpp"
#include "workloads/spmv/sources/generators.hpp"

namespace {

using namespace perwatt;
using Multiply = std::function<void()>;

Multiply by_mkl(const std::string& path, const bench::PeerProblem& p) {
  struct Description {
    int general = 20, upper = 41, non_unit = 50;
  };
  constexpr int plain = 10, expected_calls = 100'000;
  const SharedLibrary mkl{path};
  if (!mkl) throw Error(mkl.error());
  void* a = nullptr;
  int status =
      mkl.function<int(void**, int, int, int, const int*, const int*, const int*, const double*)>(
          "mkl_sparse_d_create_csr")(&a, 0, p.rows, p.columns, p.starts, p.starts + 1, p.indices,
                                     p.values);
  status |= mkl.function<int(void*, int, Description, int)>("mkl_sparse_set_mv_hint")(
      a, plain, {}, expected_calls);
  status |= mkl.function<int(void*)>("mkl_sparse_optimize")(a);
  if (status != 0) throw Error("MKL refuses the matrix.");
  auto* multiply =
      mkl.function<int(int, double, void*, Description, const double*, double, double*)>(
          "mkl_sparse_d_mv");
  return [=] { multiply(plain, 1, a, {}, p.x, 0, p.y); };
}

Multiply by_rsb(const bench::PeerProblem& p) {
  static constexpr double one = 1, zero = 0;
  rsb_lib_init(RSB_NULL_INIT_OPTIONS);
  rsb_mtx_t* a = rsb_mtx_alloc_from_csr_const(p.values, p.starts, p.indices, p.starts[p.rows],
                                              RSB_NUMERICAL_TYPE_DOUBLE, p.rows, p.columns, 1, 1,
                                              RSB_FLAG_DEFAULT_RSB_MATRIX_FLAGS, nullptr);
  if (a == nullptr) throw Error("librsb refuses the matrix.");
  // Its own search for the best subdivision.
  rsb_tune_spmm(&a, nullptr, nullptr, 1, -3, RSB_TRANSPOSITION_N, &one, nullptr, 1,
                RSB_FLAG_WANT_COLUMN_MAJOR_ORDER, p.x, p.columns, &zero, p.y, p.rows);
  return [=] { rsb_spmv(RSB_TRANSPOSITION_N, &one, a, p.x, 1, &zero, p.y, 1); };
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw Error("usage: bench_spmv_peer LIBRARY MATRIX THREADS");
  const std::string library = argv[1];
  const int threads = std::stoi(argv[3]);
  auto pool = std::make_unique<cpu::ThreadPool>(threads);
  const auto owned = spmv::load_matrix(argv[2], 1e300, *pool).csr;
  const auto a = owned.view();
  const spmv::Array<int> starts{a.rows() + 1};
  const spmv::Array<double> x{a.columns}, y{a.rows()};
  std::ranges::copy(a.starts, starts.begin());
  for (Index j = 0; j < a.columns; ++j) x[j] = spmv::seeded_value(-1, j);
  const spmv::Reference reference{a, std::span<const double>{x}, *pool};
  pool.reset();
  const bench::PeerProblem problem{static_cast<int>(a.rows()),
                                   static_cast<int>(a.columns),
                                   starts.data(),
                                   a.indices.data(),
                                   a.values.data(),
                                   x.data(),
                                   y.data()};
  std::unique_ptr<spmv::Matrix<double>> ours;
  Multiply multiply = [&] { ours->multiply(1, x.data(), 0, y.data()); };
  std::vector<double> analyses;
  // Several, since a virtual machine's first touch of a page is far dearer than later ones.
  while (library == "perwatt" && analyses.size() < 5) {
    ours.reset();
    const Seconds start = now();
    ours = spmv::analyse<double>({x.size(), std::span<const int>{starts}, a.indices, a.values},
                                 {.threads = threads});
    analyses.push_back((now() - start).value);
  }
  if (!ours) {
    multiply = library == "eigen" ? bench::by_eigen(problem)
               : library == "rsb" ? by_rsb(problem)
                                  : by_mkl(library, problem);
  }
  const double growth =
      ours ? static_cast<double>(ours->analysis().stored_bytes) / static_cast<double>(a.csr_bytes())
           : 0;
  bench::take_turns(multiply, [&] {
    return fmt::format("{} {} {} {}", reference.error<double>(y), a.entries(),
                       ours ? median(analyses) : 0, growth);
  });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
