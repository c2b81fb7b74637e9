#pragma once

#include <complex>
#include <vector>

#include "workloads/fft/pass.hpp"

namespace perwatt::fft {

/// What a io of that pass multiplies its positions by.
template <class Real>
[[nodiscard]] std::vector<std::complex<Real>> table_values(const Pass& pass, Table table);

/// t_k for k up to n, in a fold of n points: with A = X_k and B = conj(X_(n−k)), the result at k is
/// s (A + B) + t_k (A − B), where s is 1/2 forward and 1 back.
template <class Real>
[[nodiscard]] std::vector<std::complex<Real>> real_twiddles(Index n, int sign, Index count);

}  // namespace perwatt::fft
