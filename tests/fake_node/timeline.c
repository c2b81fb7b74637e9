#include "timeline.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <unistd.h>

enum { most_threads = 255, retry_ns = 200000 };

/* clock.py makes the file, and reads its first field. */
static struct {
  _Atomic int64_t now;
  struct TimelineThread threads[most_threads];
} * timeline;

bool timeline_open(void) {
  char path[4096];
  const char* sysroot = getenv("PERWATT_SYSROOT");
  if (sysroot == NULL || *sysroot == '\0') return false;
  snprintf(path, sizeof path, "%s/clock", sysroot);
  const int file = open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) return false;
  timeline = mmap(NULL, sizeof *timeline, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  return timeline != MAP_FAILED;
}

int64_t timeline_now(void) { return timeline->now; }

void timeline_skip(int64_t duration) { timeline->now += duration; }

void timeline_pause(int64_t duration) {
  const struct timespec pause = {duration / 1000000000, duration % 1000000000};
  pselect(0, NULL, NULL, NULL, &pause, NULL);
}

static bool has_ended(int64_t id) {
  char text[512];
  snprintf(text, sizeof text, "/proc/%d/stat", (int)id);
  const int file = open(text, O_RDONLY | O_CLOEXEC);
  if (file < 0) return true;
  const ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  text[length < 0 ? 0 : length] = '\0';
  return length <= 0 || strstr(text, ") Z ") != NULL;
}

/* Returns whether the entry is free afterwards. */
static bool drop_if_ended(struct TimelineThread* thread) {
  int64_t id = thread->id;
  return id == 0 || (has_ended(id) && atomic_compare_exchange_strong(&thread->id, &id, 0));
}

struct TimelineThread* timeline_join(void) {
  for (int i = 0; i < most_threads; ++i) {
    struct TimelineThread* thread = &timeline->threads[i];
    int64_t nobody = 0;
    if (drop_if_ended(thread) && atomic_compare_exchange_strong(&thread->id, &nobody, gettid())) {
      thread->deadline = TIMELINE_BUSY;
      return thread;
    }
  }
  abort();
}

/* The earliest deadline of all, which is no later than `now` while a thread is busy or due. */
static int64_t next_deadline(int64_t now) {
  int64_t next = TIMELINE_NEVER;
  for (int i = 0; i < most_threads && next > now; ++i) {
    struct TimelineThread* thread = &timeline->threads[i];
    if (thread->id == 0) continue;
    const int64_t deadline = thread->deadline;
    if (deadline < next && (deadline > now || !drop_if_ended(thread))) next = deadline;
  }
  return next;
}

void timeline_sleep(struct TimelineThread* self, int64_t deadline) {
  self->deadline = deadline;
  for (int64_t now = timeline->now; now < deadline; now = timeline->now) {
    const int64_t next = next_deadline(now);
    /* A thread that was busy during one pass may have woken another that the pass had seen idle. */
    if (next > now && next == next_deadline(now)) {
      atomic_compare_exchange_strong(&timeline->now, &now, next);
    } else {
      timeline_pause(retry_ns);
    }
  }
  self->deadline = TIMELINE_BUSY;
}
