#pragma once

#include <sys/types.h>

#include "core/host.hpp"

namespace perwatt {

/// A process in a session of its own that replays a journal as soon as its owner dies, which
/// covers SIGKILL and crashes. Start it before any thread.
class Watchdog {
 public:
  Watchdog(const Host& host, const Path& journal);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

 private:
  pid_t process_ = -1;
};

}  // namespace perwatt
