#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "perwatt/nbody.hpp"

namespace perwatt::nbody {

/// The units in which kernels work: G is 1, and the system's size and mass are near 1. So metres
/// and kilograms fit FP32. They are powers of two, and change no digit of a result.
class Units {
 public:
  Units(std::span<const Particle> particles, const Options& options)
      : gravity_(options.gravity), softening_(options.softening) {
    double size = softening_, mass = 0;
    for (const Particle& particle : particles) {
      mass += particle.mass;
      for (const double x : particle.position) size = std::max(size, std::abs(x));
    }
    if (size > 0) length_ = std::ilogb(size) + 1;
    if (mass > 0) time_ = (3 * length_ - std::ilogb(gravity_ * mass) - 1) >> 1;
  }

  /// Returns the unit of a quantity of dimension length^l time^t.
  [[nodiscard]] double unit(int l, int t) const { return std::ldexp(1.0, l * length_ + t * time_); }
  [[nodiscard]] double mass(double users) const { return users * gravity_ / unit(3, -2); }

  /// The result is never quite 0; ForcePass says why.
  [[nodiscard]] double softening_squared(Precision precision) const {
    const double softening = softening_ / unit(1, 0);
    return std::max(softening * softening, precision == Precision::fp32 ? 0x1p-80 : 0x1p-120);
  }

 private:
  double gravity_;
  double softening_;
  int length_ = 0;
  int time_ = 0;
};

[[nodiscard]] constexpr Vector operator*(const Vector& v, double factor) {
  return {v[0] * factor, v[1] * factor, v[2] * factor};
}
[[nodiscard]] constexpr Vector operator+(const Vector& a, const Vector& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
[[nodiscard]] constexpr Vector operator-(const Vector& a, const Vector& b) { return a + b * -1; }
[[nodiscard]] inline double norm(const Vector& v) { return std::hypot(v[0], v[1], v[2]); }
[[nodiscard]] inline bool is_finite(const Vector& v) {
  return std::isfinite(v[0]) && std::isfinite(v[1]) && std::isfinite(v[2]);
}

}  // namespace perwatt::nbody
