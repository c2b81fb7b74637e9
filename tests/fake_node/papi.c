/* A stand-in for PAPI. Each event is a file of the fake node under sys/fake-papi/, and counts
 * modulo the file `range` there if it exists, as in PAPI 5. */

#include <stdio.h>
#include <stdlib.h>

enum { ok = 0, invalid = -1, no_such_event = -7, version = 7 << 24, most_events = 16 };

static char paths[most_events][4096];
static long long at_start[most_events];
static int events;
static long long range;

static int read_number(const char* path, long long* value) {
  FILE* file = fopen(path, "re");
  char text[32];
  const int is_read = file != NULL && fgets(text, sizeof text, file) != NULL;
  if (file != NULL) fclose(file);
  if (is_read) *value = strtoll(text, NULL, 10);
  return is_read ? ok : no_such_event;
}

static int read_event(int event, long long* value) {
  const int status = read_number(paths[event], value);
  if (status == ok) *value -= at_start[event];
  if (status == ok && range > 0) *value = (*value + range) % range;
  return status;
}

int PAPI_library_init(int wanted) {
  char path[4096];
  snprintf(path, sizeof path, "%s/sys/fake-papi/range", getenv("PERWATT_SYSROOT"));
  read_number(path, &range);
  return wanted == version ? version : invalid;
}

int PAPI_create_eventset(int* set) { return *set == -1 ? (*set = 0) : invalid; }

int PAPI_add_named_event(int set, const char* name) {
  long long value = 0;
  if (set != 0 || events == most_events) return invalid;
  snprintf(paths[events], sizeof paths[0], "%s/sys/fake-papi/%s", getenv("PERWATT_SYSROOT"), name);
  const int status = read_event(events, &value);
  if (status == ok) ++events;
  return status;
}

int PAPI_read(int set, long long* values) {
  for (int event = 0; event < events; ++event) {
    if (set != 0 || read_event(event, values + event) != ok) return invalid;
  }
  return ok;
}

int PAPI_start(int set) { return PAPI_read(set, at_start); }
