#pragma once

#include <array>
#include <string_view>

#include "backends/mpi/group.hpp"
#include "workloads/spmv/target.hpp"

namespace perwatt::spmv {

inline constexpr std::array all_layouts{Layout::csr, Layout::sliced, Layout::tiled};

constexpr std::string_view name_of(Layout layout) {
  return std::array{"csr", "sliced", "tiled"}[static_cast<int>(layout)];
}

template <class Real>
struct Analysed {
  std::unique_ptr<Stored<Real>> stored;
  Analysis analysis;
};

/// Chooses a layout for a real matrix, and stores it so.
template <class Real>
[[nodiscard]] Analysed<Real> choose_and_store(const CsrView<Real>& a, Target& target,
                                              const Options& options);

/// Makes the matrix from this rank's rows, which may be real or complex.
template <class Real>
[[nodiscard]] std::unique_ptr<Matrix<Real>> make_matrix(const CsrView<Real>& a,
                                                        std::shared_ptr<Target> target,
                                                        const Options& options,
                                                        const Group& ranks = Group{},
                                                        Index own_columns = 0);

/// A block of rows of a real matrix, which fetches the elements of x that other ranks hold while it
/// multiplies by its own.
template <class Real>
[[nodiscard]] std::unique_ptr<Matrix<Real>> distribute(const CsrView<Real>& own_rows,
                                                       Index own_columns, const Group& ranks,
                                                       std::shared_ptr<Target> target,
                                                       const Options& options);

}  // namespace perwatt::spmv
