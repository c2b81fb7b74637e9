#include "regions/switching.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { deepest_nesting = 64, timeout_s = 2 };

/* The one thread that may switch: its PID in the high half, so that a fork starts afresh, and its
 * TID in the low half. */
static uint64_t switcher;
static struct PerwattActiveRegion* own_entry;
static uint32_t nesting[deepest_nesting];
static int depth;
static bool has_joined;
static pthread_once_t watches_forks = PTHREAD_ONCE_INIT;

static struct PerwattActiveRegion* claim_entry(struct PerwattChannel* channel, int32_t process) {
  for (int i = 0; i < perwatt_channel_processes; ++i) {
    if (__atomic_load_n(&channel->active_regions[i].process, __ATOMIC_SEQ_CST) == process)
      return &channel->active_regions[i];
  }
  for (int i = 0; i < perwatt_channel_processes; ++i) {
    int32_t none = 0;
    if (__atomic_compare_exchange_n(&channel->active_regions[i].process, &none, process, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) {
      return &channel->active_regions[i];
    }
  }
  return NULL;
}

static bool is_switcher(struct PerwattChannel* channel) {
  const uint64_t process = (uint64_t)getpid();
  const uint64_t self = process << 32 | (uint64_t)syscall(SYS_gettid);
  uint64_t seen = __atomic_load_n(&switcher, __ATOMIC_ACQUIRE);
  if (seen >> 32 == process || !__atomic_compare_exchange_n(&switcher, &seen, self, false,
                                                            __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
    return seen == self && own_entry != NULL;
  }
  depth = 0;
  own_entry = claim_entry(channel, (int32_t)process);
  return own_entry != NULL;
}

/* Waits for the supervisor to set the knobs. If it has died, only the first wait times out. */
static void request(struct PerwattChannel* channel) {
  const int callers_errno = errno;
  const uint32_t ticket = __atomic_add_fetch(&channel->requests, 1, __ATOMIC_SEQ_CST);
  syscall(SYS_futex, &channel->requests, FUTEX_WAKE, INT_MAX);
  while (!__atomic_load_n(&channel->is_abandoned, __ATOMIC_SEQ_CST)) {
    const uint32_t served = __atomic_load_n(&channel->served, __ATOMIC_SEQ_CST);
    if ((int32_t)(served - ticket) >= 0) break;
    const struct timespec timeout = {.tv_sec = timeout_s};
    if (syscall(SYS_futex, &channel->served, FUTEX_WAIT, served, &timeout) != 0 &&
        errno == ETIMEDOUT) {
      __atomic_store_n(&channel->is_abandoned, 1, __ATOMIC_SEQ_CST);
    }
  }
  errno = callers_errno;
}

static void publish(struct PerwattChannel* channel) {
  const uint32_t region =
      depth == 0 ? 0 : nesting[(depth < deepest_nesting ? depth : deepest_nesting) - 1];
  if (__atomic_exchange_n(&own_entry->region, region, __ATOMIC_SEQ_CST) != region) request(channel);
}

static pthread_mutex_t joining = PTHREAD_MUTEX_INITIALIZER;
static void forget_joining(void) {
  has_joined = false;
  pthread_mutex_init(&joining, NULL);
}
static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_joining); }

void perwatt_switch_join(struct PerwattChannel* channel) {
  if (__atomic_load_n(&has_joined, __ATOMIC_ACQUIRE)) return;
  pthread_once(&watches_forks, watch_forks);
  /* Two threads that both claimed a place would leave one entry in force for ever. */
  pthread_mutex_lock(&joining);
  if (!has_joined && claim_entry(channel, getpid()) != NULL) request(channel);
  __atomic_store_n(&has_joined, true, __ATOMIC_RELEASE);
  pthread_mutex_unlock(&joining);
}

void perwatt_switch_in(struct PerwattChannel* channel, uint32_t region) {
  if (!is_switcher(channel)) return;
  if (depth < deepest_nesting) nesting[depth] = region;
  ++depth;
  publish(channel);
}

/* Regions may overlap, so the one that ends need not be the last that began. */
void perwatt_switch_out(struct PerwattChannel* channel, uint32_t region) {
  if (!is_switcher(channel)) return;
  int at = depth - 1;
  while (at >= 0 && at < deepest_nesting && nesting[at] != region) --at;
  if (at < 0) return;
  for (--depth; at < depth && at + 1 < deepest_nesting; ++at) nesting[at] = nesting[at + 1];
  publish(channel);
}
