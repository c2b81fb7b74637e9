#pragma once

#include <chrono>
#include <ctime>

namespace perwatt {

/// A physical quantity in SI units. Only like quantities add and compare.
template <class Dimension>
struct Quantity {
  double value = 0;

  constexpr Quantity& operator+=(Quantity other) { return *this = *this + other; }
  // NOLINTNEXTLINE(modernize-use-nullptr): misreads the comparison with 0 that this generates.
  friend constexpr auto operator<=>(const Quantity&, const Quantity&) = default;
  friend constexpr Quantity operator+(Quantity a, Quantity b) { return {a.value + b.value}; }
  friend constexpr Quantity operator-(Quantity a, Quantity b) { return {a.value - b.value}; }
  friend constexpr Quantity operator*(Quantity a, double factor) { return {a.value * factor}; }
  friend constexpr double operator/(Quantity a, Quantity b) { return a.value / b.value; }
};

using Seconds = Quantity<struct Time>;
using Joules = Quantity<struct Energy>;
using Watts = Quantity<struct Power>;
using Hertz = Quantity<struct Frequency>;

constexpr Watts operator/(Joules energy, Seconds time) { return {energy.value / time.value}; }
constexpr Joules operator*(Watts power, Seconds time) { return {power.value * time.value}; }

/// Time since an arbitrary origin. Setting the wall clock does not move it.
inline Seconds now() {
  const auto elapsed = std::chrono::steady_clock::now().time_since_epoch();
  return {std::chrono::duration<double>(elapsed).count()};
}

/// One of the kernel's clocks.
inline Seconds read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return {static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9};
}

inline Seconds thread_cpu_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

constexpr std::chrono::duration<double> to_duration(Seconds time) {
  return std::chrono::duration<double>(time.value);
}

}  // namespace perwatt
