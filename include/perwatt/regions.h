#pragma once

/* Marks the phases of a program, so that `perwatt measure` and `perwatt tune` can give time and
 * energy for each. Without a supervising perwatt these calls do nothing. They never print, fail
 * or change errno, and any thread or process may call them. One blocks only while a clock is
 * switched for a profile, and only in the first thread of a process to enter such a region.
 *
 * A region is open while at least one thread is inside it. Regions may nest and overlap.
 * Synchronise your GPU before a marker. Link with -lperwatt_regions. */

#include "perwatt/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `name` has 1 to 111 bytes. A run may use 256 names. */
PERWATT_API void perwatt_region_begin(const char* name);
PERWATT_API void perwatt_region_end(const char* name);

/* Adds to the work done in a region, in a unit of your choice such as flops or time steps.
 * `perwatt tune` then compares settings per unit of that work. */
PERWATT_API void perwatt_region_work(const char* name, double amount);

#ifdef __cplusplus
}
#endif
