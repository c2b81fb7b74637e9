/* A stand-in for PAPI 7.0. Each event is a file of the fake node under sys/fake-papi/. */

#include <stdio.h>
#include <stdlib.h>

enum { ok = 0, invalid = -1, no_such_event = -7, version = 7 << 24, most_events = 16 };

static char paths[most_events][4096];
static long long at_start[most_events];
static int events;

static int read_event(int event, long long* value) {
  FILE* file = fopen(paths[event], "re");
  char text[32];
  const int is_read = file != NULL && fgets(text, sizeof text, file) != NULL;
  if (file != NULL) fclose(file);
  if (is_read) *value = strtoll(text, NULL, 10) - at_start[event];
  return is_read ? ok : no_such_event;
}

int PAPI_library_init(int wanted) { return wanted == version ? version : invalid; }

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
