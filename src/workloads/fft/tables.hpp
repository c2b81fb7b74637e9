#pragma once

#include <complex>
#include <type_traits>
#include <vector>

#include "workloads/fft/candidates.hpp"
#include "workloads/fft/pass.hpp"
#include "workloads/fft/roots.hpp"

namespace perwatt::fft {

/// Returns exp(sign πi j² / n), and then zeros up to `size`. The second half mirrors the first.
template <class Real>
std::vector<std::complex<Real>> chirp(Index n, int sign, Index size) {
  const Roots roots{2 * n, sign};
  const Real mirror = n % 2 == 0 ? 1 : -1;
  std::vector<std::complex<Real>> values(size);
  for (Index j = 0, square = 0; 2 * j <= n; square += 2 * j++ + 1) {
    if (square >= 2 * n) square -= 2 * n;
    values[j] = roots(square);
    if (j > 0) values[n - j] = values[j] * mirror;
  }
  return values;
}

/// Returns the DFT of the conjugate chirp, wrapped round, with the scale of the inverse that
/// follows.
inline std::vector<std::complex<double>> chirp_spectrum(const Pass& pass) {
  const Index n = pass.length, padded = pass.padded;
  auto wrapped = chirp<double>(n, -pass.line_sign, padded);
  for (Index j = 1; j < n; ++j) wrapped[padded - j] = wrapped[j];
  std::vector<std::complex<double>> spectrum(padded);
  const auto cpu = make_cpu_target(1, 0);
  const Program program = first_candidate({{{padded, 2, 2}}}, *cpu).program;
  std::vector<std::byte> workspace(program.workspace_bytes());
  cpu->build(program)->run(wrapped.data(), spectrum.data(), workspace.data(), nullptr);
  for (std::complex<double>& value : spectrum) value /= static_cast<double>(padded);
  return spectrum;
}

/// Returns the factors by which that pass multiplies the positions that it reads or writes.
template <class Real>
std::vector<std::complex<Real>> table_values(const Pass& pass, Table table) {
  if (table == Table::none) return {};
  if (table == Table::chirp) return chirp<Real>(pass.length, pass.line_sign, pass.length);
  auto exact = chirp_spectrum(pass);
  if constexpr (std::is_same_v<Real, double>) {
    return exact;
  } else {
    return {exact.begin(), exact.end()};
  }
}

/// Returns the twiddles t_k of the real post-processing of n points. With A = X_k and B =
/// conj(X_(n−k)), the result at k is s (A + B) + t_k (A − B), where s is 1/2 forward and 1 back.
template <class Real>
std::vector<std::complex<Real>> real_twiddles(Index n, int sign, Index count) {
  const Roots roots{2 * n, sign};
  std::vector<std::complex<Real>> factors(count);
  for (Index k = 0; k < count; ++k) factors[k] = times(roots(k), {0, sign < 0 ? -0.5L : 1});
  return factors;
}

}  // namespace perwatt::fft
