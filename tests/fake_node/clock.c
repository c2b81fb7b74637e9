/* A preloaded library that puts perwatt, sleep and Python on the node's simulated time, so that a
 * test sees the same times and energies on any machine and under any load.
 *
 * The time follows the sleeps of the measured program, and those of perwatt's main thread. Each
 * thread of perwatt holds it up except within one of the waits below. If a test hangs, perwatt may
 * be waiting for the program in some other call, which then belongs here. */

#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "timeline.h"

#define REAL(function) ((__typeof__(function)*)dlsym(RTLD_NEXT, #function))

static const int64_t second = 1000000000;
/* The Unix time at which the simulated clock reads 0, as in clock.py. */
static const int64_t epoch_s = 1700000000;
/* A longer sleep, such as `sleep infinity`, is meant to last until the test ends it. */
static const int64_t longest_sleep_s = 1000000;
/* A wait looks at the simulated time this often. */
static const struct timespec slice = {.tv_nsec = 1000000};
/* Without it, a run of `true` would take no time at all. */
static const int64_t fork_time = 2000000;

static enum { bystander, supervisor, program } role;
/* Only the threads of perwatt have one. */
static _Thread_local struct TimelineThread* self;

static void after_fork(void) { timeline_skip(fork_time); }
static void in_forked_child(void) { self = NULL; }

__attribute__((constructor)) static void choose_role(void) {
  const char* name = program_invocation_short_name;
  const bool is_perwatt = strcmp(name, "perwatt") == 0;
  const bool is_program = strcmp(name, "sleep") == 0 || strncmp(name, "python", 6) == 0;
  if (!(is_perwatt || is_program) || !timeline_open()) return;
  role = is_perwatt ? supervisor : program;
  if (!is_perwatt) return;
  self = timeline_join();
  pthread_atfork(NULL, after_fork, in_forked_child);
}

static int64_t nanoseconds(const struct timespec* time) {
  return time->tv_sec * second + time->tv_nsec;
}

static int64_t origin_of(clockid_t clock) { return clock == CLOCK_REALTIME ? epoch_s * second : 0; }

static void set_deadline(int64_t deadline) {
  if (self != NULL) self->deadline = deadline;
}

int clock_gettime(clockid_t clock_id, struct timespec* tp) {
  if (role == bystander) return (int)REAL(syscall)(SYS_clock_gettime, clock_id, tp);
  timeline_skip(1); /* No two readings are the same. */
  /* perwatt samples less often where sampling costs much CPU time, so here it costs none. */
  const bool is_cpu_time = clock_id == CLOCK_THREAD_CPUTIME_ID;
  const int64_t time = is_cpu_time ? 0 : origin_of(clock_id) + timeline_now();
  *tp = (struct timespec){time / second, time % second};
  return 0;
}

static void sleep_until(int64_t deadline) {
  const int64_t duration = deadline - timeline_now();
  if (self == NULL) {
    struct TimelineThread* sleeper = timeline_join();
    timeline_sleep(sleeper, deadline);
    sleeper->id = 0;
  } else if (gettid() == getpid()) {
    /* It is polling for something that other processes do, and they need real time for that. */
    timeline_pause(duration);
    timeline_sleep(self, deadline);
  } else {
    /* The other threads poll the program. They wake even if time stands, to see that it is over. */
    self->deadline = deadline;
    for (int i = 0; i < 200 && timeline_now() < deadline; ++i) timeline_pause(slice.tv_nsec / 4);
    self->deadline = TIMELINE_BUSY;
  }
}

int clock_nanosleep(clockid_t clock_id, int flags, const struct timespec* req,
                    struct timespec* rem) {
  if (role == bystander || req->tv_sec > longest_sleep_s)
    return REAL(clock_nanosleep)(clock_id, flags, req, rem);
  sleep_until(nanoseconds(req) + (flags == TIMER_ABSTIME ? 0 : timeline_now()));
  return 0;
}

int nanosleep(const struct timespec* requested_time, struct timespec* remaining) {
  const int error = clock_nanosleep(CLOCK_MONOTONIC, 0, requested_time, remaining);
  if (error == 0) return 0;
  errno = error;
  return -1;
}

int sigtimedwait(const sigset_t* set, siginfo_t* info, const struct timespec* timeout) {
  if (self == NULL || timeout == NULL || nanoseconds(timeout) == 0)
    return REAL(sigtimedwait)(set, info, timeout);
  const int64_t deadline = timeline_now() + nanoseconds(timeout);
  int number = -1;
  self->deadline = deadline;
  do {
    number = REAL(sigtimedwait)(set, info, &slice);
  } while (number < 0 && timeline_now() < deadline);
  self->deadline = TIMELINE_BUSY;
  return number;
}

/* Each slice ends as a spurious wake-up, since a notification could fall between two of them. */
int pthread_cond_clockwait(pthread_cond_t* cond, pthread_mutex_t* mutex, clockid_t clock_id,
                           const struct timespec* abstime) {
  if (self == NULL) return REAL(pthread_cond_clockwait)(cond, mutex, clock_id, abstime);
  const int64_t deadline = nanoseconds(abstime) - origin_of(clock_id);
  struct timespec real_now;
  REAL(clock_gettime)(CLOCK_MONOTONIC, &real_now);
  const int64_t end = nanoseconds(&real_now) + slice.tv_nsec;
  const struct timespec slice_end = {end / second, end % second};
  self->deadline = deadline;
  REAL(pthread_cond_clockwait)(cond, mutex, CLOCK_MONOTONIC, &slice_end);
  self->deadline = TIMELINE_BUSY;
  return timeline_now() < deadline ? 0 : ETIMEDOUT;
}

/* The thread that holds a mutex is busy, so no time passes until it lets go. */
int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clockid,
                            const struct timespec* abstime) {
  if (self == NULL) return REAL(pthread_mutex_clocklock)(mutex, clockid, abstime);
  return pthread_mutex_lock(mutex);
}

int poll(struct pollfd* fds, nfds_t nfds, int timeout) {
  if (timeout != 0) set_deadline(TIMELINE_NEVER);
  const int ready = REAL(poll)(fds, nfds, timeout);
  /* A poll that runs out has been a sleep. */
  if (ready == 0 && timeout > 0 && self != NULL && gettid() == getpid())
    timeline_sleep(self, timeline_now() + timeout * (second / 1000));
  set_deadline(TIMELINE_BUSY);
  return ready;
}

static long wait_at_futex(void* word, long operation, void* value, const struct timespec* timeout) {
  const bool is_relative = (operation & FUTEX_CMD_MASK) == FUTEX_WAIT;
  const long wait = FUTEX_WAIT | (operation & FUTEX_PRIVATE_FLAG);
  int64_t deadline = TIMELINE_NEVER;
  if (timeout != NULL) deadline = nanoseconds(timeout) + (is_relative ? timeline_now() : 0);
  long result = 0;
  set_deadline(deadline);
  do {
    result = REAL(syscall)(SYS_futex, word, wait, value, &slice);
  } while (result != 0 && errno == ETIMEDOUT && timeline_now() < deadline);
  set_deadline(TIMELINE_BUSY);
  return result;
}

/* Futures, atomic waits and the markers' requests for a clock all come here. */
long syscall(long sysno, ...) {
  void* words[6];
  va_list list;
  va_start(list, sysno);
  for (int i = 0; i < 6; ++i) words[i] = va_arg(list, void*);
  va_end(list);
  const long operation = (int)(intptr_t)words[1];
  const long command = operation & FUTEX_CMD_MASK;
  const bool is_wait = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
  if (role != bystander && sysno == SYS_futex && is_wait)
    return wait_at_futex(words[0], operation, words[2], words[3]);
  return REAL(syscall)(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}

struct NewThread {
  void* (*routine)(void*);
  void* argument;
  struct TimelineThread* entry;
};

static void* run_thread(void* allocated) {
  const struct NewThread thread = *(struct NewThread*)allocated;
  free(allocated);
  self = thread.entry;
  self->id = gettid();
  return thread.routine(thread.argument);
}

/* A thread is busy from its creation, even before it has had a CPU. */
int pthread_create(pthread_t* newthread, const pthread_attr_t* attr, void* (*start_routine)(void*),
                   void* arg) {
  if (self == NULL) return REAL(pthread_create)(newthread, attr, start_routine, arg);
  struct NewThread* thread = malloc(sizeof *thread);
  *thread = (struct NewThread){start_routine, arg, timeline_join()};
  return REAL(pthread_create)(newthread, attr, run_thread, thread);
}
