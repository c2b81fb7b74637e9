/* Each rank prints its number, the number of ranks, its user and the upper limit of its CPU. */

#define _GNU_SOURCE
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char** argv) {
  int rank = 0;
  int size = 0;
  char path[96];
  char limit[32];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_max_freq",
           sched_getcpu());
  FILE* file = fopen(path, "r");
  if (file == NULL || fgets(limit, sizeof limit, file) == NULL) return 1;
  printf("%d of %d, user %u, %s", rank, size, getuid(), limit);
  return MPI_Finalize();
}
