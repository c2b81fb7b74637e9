/* The simulated time of one fake node, which its processes share through the file `clock`.
 *
 * Time moves only while some thread sleeps, and only as far as the next deadline of any thread. It
 * then stands until that thread waits again. So computing takes no time, and neither does waiting
 * for a CPU. Times are in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The deadlines of a thread that is at work, and of one that waits for an event alone. */
#define TIMELINE_BUSY INT64_C(0)
#define TIMELINE_NEVER INT64_MAX

struct TimelineThread {
  _Atomic int64_t id;
  _Atomic int64_t deadline;
};

/* Returns false if the node of this process has no simulated time. */
bool timeline_open(void);

int64_t timeline_now(void);
/* Moves the time without waiting for any thread. */
void timeline_skip(int64_t duration);

/* Adds the calling thread, as busy. It is dropped once it has ended. */
struct TimelineThread* timeline_join(void);
/* Moves the time to `deadline`, and lets each thread run whose own deadline comes before that. */
void timeline_sleep(struct TimelineThread* self, int64_t deadline);

/* Sleeps in real time. */
void timeline_pause(int64_t duration);
