#pragma once

#include <complex>
#include <vector>

#include "workloads/fft/pass.hpp"

namespace perwatt::fft {

/// Returns the factors by which that pass multiplies the positions that it reads or writes.
template <class Real>
[[nodiscard]] std::vector<std::complex<Real>> table_values(const Pass& pass, Table table);

/// Returns the twiddles t_k of the real post-processing of n points. With A = X_k and B =
/// conj(X_(n−k)), the result at k is s (A + B) + t_k (A − B), where s is 1/2 forward and 1 back.
template <class Real>
[[nodiscard]] std::vector<std::complex<Real>> real_twiddles(Index n, int sign, Index count);

}  // namespace perwatt::fft
