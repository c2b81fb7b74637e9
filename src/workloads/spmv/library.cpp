#include <fmt/format.h>

#include "workloads/spmv/analysis.hpp"

namespace perwatt::spmv {
namespace {

/// Returns why a caller's arrays are no matrix; empty if they are one.
template <class Real>
std::string fault_in(const CsrView<Real>& a, cpu::ThreadPool& pool) {
  if (a.starts.empty() || a.starts[0] != 0) return "row_starts must begin with 0.";
  if (a.columns < 0 || std::max(a.rows(), a.columns) > longest_side / a.parts())
    return fmt::format("A matrix has at most {} rows and columns.", longest_side / a.parts());
  if (const auto fall = std::ranges::is_sorted_until(a.starts); fall != a.starts.end())
    return fmt::format("row_starts falls at index {}.", fall - a.starts.begin());
  if (std::ssize(a.indices) != a.entries() || std::ssize(a.values) != a.entries() * a.parts())
    return fmt::format("row_starts ends in {}, but there are {} column indices and {} values.",
                       a.entries(), a.indices.size(), a.values.size());
  std::atomic<bool> is_outside = false;
  pool.parallel_for_ranges(a.entries(), [&](Range part) {
    std::uint32_t most = 0;
    for (Index i = part.begin; i < part.end; ++i)
      most = std::max(most, static_cast<std::uint32_t>(a.indices[i]));
    if (most >= a.columns) is_outside = true;
  });
  return is_outside ? fmt::format("A column index is outside 0 to {}.", a.columns - 1) : "";
}

template <class Real>
std::unique_ptr<Matrix<Real>> analyse_on(const Group& ranks, const Csr<Real>& csr,
                                         std::size_t own_columns, const Options& options) {
  CsrView<Real> a{.columns = static_cast<Index>(csr.columns),
                  .indices = csr.column_indices,
                  .values = csr.values,
                  .is_complex = csr.is_complex};
  Array<Index> widened;
  if (const auto* narrow = std::get_if<0>(&csr.row_starts)) {
    a.starts = widened = Array<Index>{std::ssize(*narrow)};
    std::ranges::copy(*narrow, widened.begin());
  } else {
    a.starts = std::get<1>(csr.row_starts);
  }
  std::shared_ptr<Target> target;
  std::string fault;
  try {
    target = open_target(
        open_backend(options.backend, "spmv", Host::from_environment(), {options.rank_on_node}),
        options.threads);
    fault = fault_in(a, target->pool);
  } catch (const Error& error) {
    if (ranks.size() == 1) throw;
    fault = error.what();
  }
  if (ranks.size() == 1 && own_columns != csr.columns) fault = "One rank must hold all of x.";
  // All ranks throw, so that none is left waiting.
  fault = ranks.all_gather(fault.empty() ? fault : fault + "\n");
  if (!fault.empty()) throw InputError(fault.substr(0, fault.find('\n')));
  return make_matrix(a, std::move(target), options, ranks, static_cast<Index>(own_columns));
}

}  // namespace

template <class Real>
std::unique_ptr<Matrix<Real>> analyse(const Csr<Real>& csr, const Options& options) {
  return analyse_on(Group{}, csr, csr.columns, options);
}

template <class Real>
std::unique_ptr<Matrix<Real>> analyse(const Csr<Real>& own_rows, std::size_t own_columns,
                                      Communicator& ranks, const Options& options) {
  return analyse_on(Group{&ranks}, own_rows, own_columns, options);
}

template std::unique_ptr<Matrix<float>> analyse(const Csr<float>&, const Options&);
template std::unique_ptr<Matrix<double>> analyse(const Csr<double>&, const Options&);
template std::unique_ptr<Matrix<float>> analyse(const Csr<float>&, std::size_t, Communicator&,
                                                const Options&);
template std::unique_ptr<Matrix<double>> analyse(const Csr<double>&, std::size_t, Communicator&,
                                                 const Options&);

}  // namespace perwatt::spmv
