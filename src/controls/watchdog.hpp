#pragma once

#include "core/host.hpp"

namespace perwatt {

/// The body of the watchdog process. It closes stdout once it is watching, and replays the journal
/// when the owner has ended. Its stdin shares the owner's claim on the devices. If a CPU is offline
/// then, it leaves a process behind that restores that CPU when it returns.
void watch_journal(const Host& host, const Path& journal);

}  // namespace perwatt
