#include "nbody_loop.hpp"

#include <cmath>

void plain_forces(int n, const float* x, const float* y, const float* z, const float* m,
                  float softening_squared, float* ax, float* ay, float* az) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    float sx = 0, sy = 0, sz = 0;
#pragma omp simd reduction(+ : sx, sy, sz)
    for (int j = 0; j < n; ++j) {
      const float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
      const float inverse = 1 / std::sqrt(dx * dx + dy * dy + dz * dz + softening_squared);
      const float pull = m[j] * inverse * inverse * inverse;
      sx += pull * dx;
      sy += pull * dy;
      sz += pull * dz;
    }
    ax[i] = sx;
    ay[i] = sy;
    az[i] = sz;
  }
}
