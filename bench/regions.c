/* Prints the nanoseconds that a begin and end pair takes: the median of several batches. */

#include <perwatt/regions.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { batches = 11, pairs = 200000 };

static double nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

int main(void) {
  double costs[batches];
  for (int batch = 0; batch < batches; ++batch) {
    const double start = nanoseconds();
    for (int pair = 0; pair < pairs; ++pair) {
      perwatt_region_begin("solver.halo_exchange");
      perwatt_region_end("solver.halo_exchange");
    }
    costs[batch] = (nanoseconds() - start) / pairs;
  }
  qsort(costs, batches, sizeof costs[0], ascending);
  printf("%.1f\n", costs[batches / 2]);
  return 0;
}
