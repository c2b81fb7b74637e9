#pragma once

#include "core/host.hpp"

namespace perwatt {

/// The watchdog's work. It closes stdout once it is watching, and replays the journal when its
/// owner is gone. Its stdin is its share of the owner's claim. If a CPU is offline then, it leaves
/// a process behind that restores that CPU when it returns.
void watch_journal(const Host& host, const Path& journal);

}  // namespace perwatt
