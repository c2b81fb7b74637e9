// The forward DFT of a few values, for any radix, unrolled when it is compiled. The CPU's kernels
// include this file and the GPU's are compiled from its text, so it includes nothing and has no
// guard. Whoever uses it defines PERWATT_BUTTERFLY and PERWATT_LAMBDA, which inline, and `Exact`,
// the type in which constants are worked out.
//
// A value Z has +, −, Z::Real, and with t(z) = −i z:
//   turned(z) = t(z)   scaled(z, c) = c z   add_scaled(a, z, c) = a + c z
//   add_turned(a, z, c) = a + c t(z)

/// Returns cos(2π k / n), by a series within the first octant.
constexpr Exact cosine(int k, int n) {
  int eighths = 8 * ((k % n + n) % n);
  if (eighths > 4 * n) eighths = 8 * n - eighths;
  const bool is_negative = eighths > 2 * n;
  if (is_negative) eighths = 4 * n - eighths;
  const bool is_sine = eighths > n;
  const Exact x = Exact(0.78539816339744830961566L) * (is_sine ? 2 * n - eighths : eighths) / n;
  Exact sum = 1;
  for (int term = is_sine ? 23 : 22; term > 1; term -= 2)
    sum = 1 - sum * x * x / (term * (term - 1));
  return (is_negative ? -1 : 1) * (is_sine ? sum * x : sum);
}

template <class Real, int k, int n>
constexpr Real cosine_of = Real(cosine(k, n));
template <class Real, int k, int n>
constexpr Real sine_of = Real(cosine(4 * k - n, 4 * n));

template <int number>
struct Constant {
  static constexpr int value = number;
};

/// Calls body(Constant<i>) for each i from `first` up to `end`.
template <int first, int end, class Body>
PERWATT_BUTTERFLY void unrolled(const Body& body) {
  if constexpr (first < end) {
    body(Constant<first>{});
    unrolled<first + 1, end>(body);
  }
}

constexpr int smallest_factor(int n) {
  int factor = 2;
  while (n % factor != 0) ++factor;
  return factor;
}

/// Returns the radix of the outer transforms of a composite one. A whole power of one prime needs
/// no twiddle factors beside the rest.
constexpr int outer_radix(int n) {
  const int prime = smallest_factor(n);
  int power = prime;
  while (n % (power * prime) == 0) power *= prime;
  return power < n ? power : n % 4 == 0 ? 4 : prime;
}

template <int n>
constexpr bool is_prime = smallest_factor(n) == n;
template <int n>
constexpr int outer_radix_of = outer_radix(n);
template <int n>
constexpr bool splits_coprime = n / outer_radix(n) % smallest_factor(n) != 0;

/// Returns z exp(−2πi k / n)
template <int k, int n, class Z>
PERWATT_BUTTERFLY Z rotated(Z z) {
  using Real = typename Z::Real;
  if constexpr (k == 0) {
    return z;
  } else if constexpr (4 * k == n) {
    return turned(z);
  } else {
    return add_turned(scaled(z, cosine_of<Real, k, n>), z, sine_of<Real, k, n>);
  }
}

/// Outputs k and n − k share their sums over x_j + x_(n−j) and x_j − x_(n−j).
template <int n, class Z>
PERWATT_BUTTERFLY void odd_dft(Z (&x)[n]) {
  using Real = typename Z::Real;
  Z sums[n / 2 + 1], differences[n / 2 + 1];
  const Z first = x[0];
  unrolled<1, n / 2 + 1>([&](auto j) PERWATT_LAMBDA {
    sums[j.value] = x[j.value] + x[n - j.value];
    differences[j.value] = x[j.value] - x[n - j.value];
    x[0] = x[0] + sums[j.value];
  });
  unrolled<1, n / 2 + 1>([&](auto output) PERWATT_LAMBDA {
    constexpr int k = output.value;
    Z even = add_scaled(first, sums[1], cosine_of<Real, k, n>),
      odd = scaled(differences[1], sine_of<Real, k, n>);
    unrolled<2, n / 2 + 1>([&](auto j) PERWATT_LAMBDA {
      even = add_scaled(even, sums[j.value], cosine_of<Real, j.value * k, n>);
      odd = add_scaled(odd, differences[j.value], sine_of<Real, j.value * k, n>);
    });
    x[k] = add_turned(even, odd, Real(1));
    x[n - k] = add_turned(even, odd, Real(-1));
  });
}

template <int n, class Z>
PERWATT_BUTTERFLY void dft(Z (&x)[n]);

/// Uses the Good–Thomas algorithm where the factors are coprime, and Cooley–Tukey otherwise.
template <int n, class Z>
PERWATT_BUTTERFLY void composite_dft(Z (&x)[n]) {
  constexpr int a = outer_radix_of<n>, b = n / a;
  Z columns[b][a], rows[a][b];
  unrolled<0, b>([&](auto column) PERWATT_LAMBDA {
    constexpr int p = column.value;
    unrolled<0, a>([&](auto j) PERWATT_LAMBDA {
      columns[p][j.value] = x[(j.value * b + (splits_coprime<n> ? p * a : p)) % n];
    });
    dft(columns[p]);
    unrolled<0, a>([&](auto k) PERWATT_LAMBDA {
      rows[k.value][p] = rotated < splits_coprime<n> ? 0 : p * k.value, n > (columns[p][k.value]);
    });
  });
  unrolled<0, a>([&](auto k) PERWATT_LAMBDA { dft(rows[k.value]); });
  unrolled<0, n>([&](auto k) PERWATT_LAMBDA {
    x[k.value] = rows[k.value % a][splits_coprime<n> ? k.value % b : k.value / a];
  });
}

template <int n, class Z>
PERWATT_BUTTERFLY void dft(Z (&x)[n]) {
  using Real = typename Z::Real;
  if constexpr (n == 2) {
    const Z sum = x[0] + x[1];
    x[1] = x[0] - x[1];
    x[0] = sum;
  } else if constexpr (n == 4) {
    const Z a = x[0] + x[2], b = x[0] - x[2], c = x[1] + x[3], d = x[1] - x[3];
    x[0] = a + c;
    x[1] = add_turned(b, d, Real(1));
    x[2] = a - c;
    x[3] = add_turned(b, d, Real(-1));
  } else if constexpr (n > 2) {
    if constexpr (is_prime<n>) {
      odd_dft(x);
    } else {
      composite_dft(x);
    }
  }
}
