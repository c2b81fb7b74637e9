#include "cli/spmv_trial.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/statistics.hpp"
#include "harness/harness.hpp"
#include "perwatt/regions.hpp"
#include "workloads/spmv/reference.hpp"
#include "workloads/spmv/statistics.hpp"

namespace perwatt::cli {
namespace {

/// As `Real`, and with zeros for imaginary parts if it `widens`.
template <class Real>
spmv::Array<Real> converted(std::span<const double> values, bool widens, const std::string& name) {
  spmv::Array<Real> to{std::ssize(values) * (widens ? 2 : 1)};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (std::isfinite(values[i]) && std::abs(values[i]) > std::numeric_limits<Real>::max())
      throw InputError(
          fmt::format("{} holds {}, which is too large for single precision.", name, values[i]));
    to[widens ? 2 * i : i] = static_cast<Real>(values[i]);
  }
  return to;
}

template <class Real>
spmv::OwnedCsr<Real> converted(spmv::OwnedCsr<double> a, bool is_complex, const std::string& name) {
  if constexpr (std::is_same_v<Real, double>) {
    if (a.is_complex == is_complex) return a;
  }
  spmv::OwnedCsr<Real> to;
  to.columns = a.columns;
  to.starts = a.starts;
  to.indices = a.indices;
  to.values = converted<Real>(a.values, is_complex && !a.is_complex, name);
  to.is_complex = is_complex;
  return to;
}

template <class Real>
class ProductTrial {
 public:
  ProductTrial(const SpmvTrial& trial, const std::string& name, spmv::MatrixShare share,
               const spmv::DenseVector& x)
      : trial_(trial),
        ranks_(trial.cluster.world()),
        target_(*trial.target),
        is_complex_(share.csr.is_complex || x.is_complex),
        owned_(converted<Real>(std::move(share.csr), is_complex_, name)),
        a_(owned_.view()),
        own_columns_(share.columns.size()),
        x_(target_, own_columns_ * a_.parts()),
        y_(target_, a_.rows() * a_.parts()),
        common_(trial.blank) {
    const auto whole = converted<Real>(x.values, is_complex_ && !x.is_complex, "x");
    std::copy_n(whole.begin() + share.columns.begin * a_.parts(), x_.host().size(),
                x_.host().begin());
    x_.upload();
    const spmv::OwnedCsr<Real> real = is_complex_ ? real_form(a_) : owned_;
    reference_.emplace(real.view(), std::span<const Real>{whole}, target_.pool);
    describe(name);
  }

  SpmvOutcome run() {
    SpmvOutcome outcome{{measure(trial_.options)}};
    if (trial_.keeps_product)
      outcome.product = {ranks_.all_gather(std::vector<double>(y_.host().begin(), y_.host().end())),
                         is_complex_};
    for (const spmv::Layout layout : spmv::all_layouts) {
      if (trial_.compares_layouts && spmv::name_of(layout) != outcome.layouts[0].layout)
        outcome.layouts.emplace_back(measure({.layout = layout})).is_chosen = false;
    }
    const auto plain = std::ranges::find(outcome.layouts, "csr", &SpmvResult::layout);
    const Seconds csr_time = plain != outcome.layouts.end() ? plain->workload.time() : plain_time();
    for (SpmvResult& layout : outcome.layouts) layout.csr_time = csr_time;
    return outcome;
  }

 private:
  [[nodiscard]] double sum_over_ranks(double own) const {
    const auto all = ranks_.all_gather(std::vector{own});
    return std::accumulate(all.begin(), all.end(), 0.0);
  }
  [[nodiscard]] double most_over_ranks(double own) const {
    return std::ranges::max(ranks_.all_gather(std::vector{own}));
  }

  void describe(const std::string& name) {
    spmv::RowLengths all;
    for (const auto& own : ranks_.all_gather(std::vector{spmv::row_lengths(a_.starts)}))
      all.add(own);
    const Index element_bytes = a_.parts() * Index{sizeof(Real)};
    common_.shape = {name,
                     all.rows,
                     a_.columns,
                     all.entries,
                     all.empty,
                     all.longest,
                     all.mean(),
                     all.deviation(),
                     most_over_ranks(spmv::scatter(a_.indices, a_.columns, element_bytes,
                                                   target_.cache_bytes())),
                     is_complex_};
    common_.csr_bytes = sum_over_ranks(static_cast<double>(a_.csr_bytes()));
    common_.vector_bytes = static_cast<double>((all.rows + a_.columns) * element_bytes);
    // By the kind of device and never by timing, so that trials do equal work.
    const double budget =
        sum_over_ranks(target_.is_gpu() ? 1e11 : 5e8 * static_cast<double>(affinity_mask().size()));
    const double each =
        common_.flops() + static_cast<double>(all.rows) + (target_.is_gpu() ? 2e6 : 2e4);
    repeats_ = trial_.repeats > 0 ? trial_.repeats : std::lround(std::ceil(budget / each));
  }

  void multiply(spmv::Matrix<Real>& matrix, long times) const {
    for (long time = 0; time < times; ++time) matrix.multiply(1, x_.device(), 0, y_.device());
    target_.memory().wait();
  }

  [[nodiscard]] auto analyse(const spmv::Options& options) const {
    return make_matrix(a_, trial_.target, options, ranks_, own_columns_);
  }

  [[nodiscard]] Seconds plain_time() const {
    const auto plain = analyse({.layout = spmv::Layout::csr});
    const long times = repeats_ / 20 + 1;
    std::vector<double> samples;
    for (int run = 0; run < 5; ++run) {
      const Seconds start = now();
      multiply(*plain, times);
      samples.push_back((now() - start).value / static_cast<double>(times));
    }
    return {most_over_ranks(median(samples))};
  }

  SpmvResult measure(const spmv::Options& options) {
    SpmvResult result = common_;
    ranks_.barrier();
    const Seconds start = now();
    const auto matrix = analyse(options);
    result.analysis_time = {most_over_ranks((now() - start).value)};
    const spmv::Analysis& analysis = matrix->analysis();
    result.layout = spmv::name_of(ranks_.all_gather(std::vector{analysis.layout})[0]);
    result.reason = analysis.reason;
    result.stored_bytes = sum_over_ranks(static_cast<double>(analysis.stored_bytes));
    const auto prepare = [&] {
      multiply(*matrix, 1);
      // So that a row that is left out shows.
      std::ranges::fill(y_.host(), std::numeric_limits<Real>::quiet_NaN());
      y_.upload();
      target_.memory().wait();
    };
    const auto execute = [&] {
      const Region region{"spmv.multiply"};
      multiply(*matrix, repeats_);
      region.add_work(result.flops() * static_cast<double>(repeats_) / ranks_.size());
      return static_cast<double>(repeats_);
    };
    const auto error = [&] {
      y_.download();
      return most_over_ranks(reference_->error<Real>(y_.host()));
    };
    const Workload workload{common_.workload.backend, result.flops(), prepare, execute, error, 1};
    return with_workload(result, workload, trial_.cluster, trial_.runs, trial_.checkpoint);
  }

  const SpmvTrial& trial_;
  const Group& ranks_;
  spmv::Target& target_;
  bool is_complex_;
  spmv::OwnedCsr<Real> owned_;
  spmv::CsrView<Real> a_;
  Index own_columns_;
  spmv::MirroredVector<Real> x_, y_;
  std::optional<spmv::Reference> reference_;
  SpmvResult common_;
  long repeats_ = 1;
};

}  // namespace

SpmvOutcome run_trial(const SpmvTrial& trial, const std::string& name, spmv::MatrixShare matrix,
                      const spmv::DenseVector& x) {
  if (trial.blank.is_single) return ProductTrial<float>{trial, name, std::move(matrix), x}.run();
  return ProductTrial<double>{trial, name, std::move(matrix), x}.run();
}

}  // namespace perwatt::cli
