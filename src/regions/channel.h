#pragma once

/* The shared memory between marked programs and the supervising perwatt. Markers fold their
 * timestamps into running totals, which the supervisor reads with each energy sample. There is no
 * queue, so no rate of calls can lose data or load the supervisor. All access is atomic. */

#include <stdint.h> /* NOLINT(modernize-deprecated-headers): C includes this too */
#include <time.h>   /* NOLINT(modernize-deprecated-headers) */

/* Holds "TOKEN:PATH". The token guards against another file at that path on another node. */
#define PERWATT_CHANNEL_VARIABLE "PERWATT_REGIONS"

enum {
  perwatt_channel_version = 1,
  perwatt_channel_slots = 256,
  perwatt_name_capacity = 112,
  perwatt_depth_bits = 16,
  perwatt_depth_mask = (1 << perwatt_depth_bits) - 1,
};

struct __attribute__((aligned(64))) PerwattRegionSlot {
  /* Low bits: how many callers are inside. High bits: nanoseconds spent open, less the time of
   * opening while the region is open. They wrap after 78 hours, so readers add up differences. */
  uint64_t state;
  uint64_t calls;
  uint64_t stray_ends;
  double work;
  /* Claims the slot; 0 while it is free. */
  uint64_t name_hash;
  /* The order of first use, from 1; 0 until `name` is complete. */
  uint64_t order;
  char name[perwatt_name_capacity];
};

/* The first three members keep their places in every version. */
struct PerwattChannel {
  uint64_t token;
  uint64_t version;
  uint64_t clients_of_other_versions;
  uint64_t names_used;
  /* Calls with a bad name, or beyond the last slot. */
  uint64_t refused_calls;
  struct PerwattRegionSlot slots[perwatt_channel_slots];
};

/* The present time, placed as in PerwattRegionSlot.state. */
static inline uint64_t perwatt_channel_clock(void) { /* NOLINT(modernize-redundant-void-arg) */
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return ((uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec) << perwatt_depth_bits;
}
