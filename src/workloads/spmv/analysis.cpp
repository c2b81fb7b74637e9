// The analysis sends a sample of the reads of x through a model of the cache. It takes the tiled
// layout if many miss, and SELL-C-σ otherwise. SELL is bound by memory on stencils and bands, where
// prefetching and gather instructions gain nothing.
#include "workloads/spmv/analysis.hpp"

#include <fmt/format.h>

#include "core/statistics.hpp"
#include "core/text.hpp"
#include "workloads/spmv/statistics.hpp"

namespace perwatt::spmv {
namespace {

/// Tiles repay their slower kernel if more than this share of the reads of x miss the cache.
constexpr double scatter_for_tiles = 0.1;

template <class Real>
Analysed<Real> store_as(const CsrView<Real>& a, Target& target, Layout layout, std::string reason) {
  auto stored = target.store(a, layout);
  const auto bytes = static_cast<std::size_t>(stored->bytes());
  return {std::move(stored), {layout, std::move(reason), bytes}};
}

template <class Real>
bool is_too_large(const Analysed<Real>& analysed, const CsrView<Real>& a) {
  return analysed.analysis.layout != Layout::csr &&
         static_cast<double>(analysed.analysis.stored_bytes) >
             most_growth * static_cast<double>(a.csr_bytes());
}

template <class Real>
Analysed<Real> by_statistics(const CsrView<Real>& a, Target& target) {
  const double missed = scatter(a.indices, a.columns, sizeof(Real), target.cache_bytes());
  std::string reason = fmt::format("{:.0f}% of the reads of x would miss the cache", 100 * missed);
  for (const Layout layout : {Layout::tiled, Layout::sliced}) {
    if (layout == Layout::tiled && missed <= scatter_for_tiles) continue;
    if (Analysed<Real> tried = store_as(a, target, layout, reason); !is_too_large(tried, a))
      return tried;
    reason = fmt::format("{} would take over {} times CSR's memory", name_of(layout), most_growth);
  }
  return store_as(a, target, Layout::csr, reason);
}

template <class Real>
Analysed<Real> by_trial(const CsrView<Real>& a, Target& target) {
  const MirroredVector<Real> x{target, a.columns}, y{target, a.rows()};
  const Index repeats = std::clamp<Index>(1'000'000 / (a.entries() + a.rows() + 1), 1, 100);
  Analysed<Real> best;
  double least = 0;
  std::vector<std::string> times;
  for (const Layout layout : all_layouts) {
    Analysed<Real> tried = store_as(a, target, layout, "");
    if (is_too_large(tried, a)) continue;
    std::vector<double> samples;
    for (int run = 0; run < 5; ++run) {
      const Seconds start = now();
      for (Index i = 0; i < repeats; ++i)
        tried.stored->multiply({1, x.device(), 0, y.device()}, nullptr, {});
      target.memory().wait();
      samples.push_back((now() - start).value / static_cast<double>(repeats));
    }
    const double time = median(samples);
    times.push_back(fmt::format("{} {:.3g} ms", name_of(layout), 1e3 * time));
    if (best.stored && time >= least) continue;
    best = std::move(tried);
    least = time;
  }
  best.analysis.reason = "the fastest of " + join(times, ", ");
  return best;
}

template <class Real>
class LocalMatrix final : public Matrix<Real> {
 public:
  LocalMatrix(const CsrView<Real>& a, std::shared_ptr<Target> target, const Options& options)
      : target_(std::move(target)), whole_(choose_and_store(a, *target_, options)) {}

  void multiply(Real alpha, const Real* x, Real beta, Real* y, void* stream) override {
    whole_.stored->multiply({alpha, x, beta, y}, stream, {});
  }
  [[nodiscard]] const Analysis& analysis() const override { return whole_.analysis; }

 private:
  std::shared_ptr<Target> target_;
  Analysed<Real> whole_;
};

}  // namespace

template <class Real>
Analysed<Real> choose_and_store(const CsrView<Real>& a, Target& target, const Options& options) {
  if (options.layout) return store_as(a, target, *options.layout, "asked for");
  return options.times_layouts ? by_trial(a, target) : by_statistics(a, target);
}

template <class Real>
std::unique_ptr<Matrix<Real>> make_matrix(const CsrView<Real>& a, std::shared_ptr<Target> target,
                                          const Options& options, const Group& ranks,
                                          Index own_columns) {
  const OwnedCsr<Real> embedded = a.is_complex ? real_form(a) : OwnedCsr<Real>{};
  const CsrView<Real> real = a.is_complex ? embedded.view() : a;
  if (ranks.size() == 1)
    return std::make_unique<LocalMatrix<Real>>(real, std::move(target), options);
  return distribute(real, own_columns * a.parts(), ranks, std::move(target), options);
}

template Analysed<float> choose_and_store(const CsrView<float>&, Target&, const Options&);
template Analysed<double> choose_and_store(const CsrView<double>&, Target&, const Options&);
template std::unique_ptr<Matrix<float>> make_matrix(const CsrView<float>&, std::shared_ptr<Target>,
                                                    const Options&, const Group&, Index);
template std::unique_ptr<Matrix<double>> make_matrix(const CsrView<double>&,
                                                     std::shared_ptr<Target>, const Options&,
                                                     const Group&, Index);

}  // namespace perwatt::spmv
