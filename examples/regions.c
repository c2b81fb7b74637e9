/* cc regions.c $(pkg-config --cflags --libs perwatt-regions) -lm && perwatt measure -- ./a.out */

#include <math.h>
#include <perwatt/regions.h>
#include <stdio.h>

int main(void) {
  const int steps = 10;
  const int terms_per_step = 2000000;
  double sum = 0;
  for (int step = 0; step < steps; ++step) {
    perwatt_region_begin("step");
    for (int i = 1; i <= terms_per_step; ++i) {
      const double k = (double)step * terms_per_step + i;
      sum += sin(k) / k;
    }
    perwatt_region_work("step", terms_per_step);
    perwatt_region_end("step");
  }
  printf("pi is about %.5f\n", 2 * sum + 1);
  return 0;
}
