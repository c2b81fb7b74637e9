#pragma once

#include <string>
#include <vector>

#include "controls/journal.hpp"
#include "results/restoration.hpp"

namespace perwatt {

/// Puts devices back, last first. One failure does not stop the rest. What must be done again
/// stays in `saved`, and the reasons are returned.
[[nodiscard]] std::vector<std::string> restore_devices(const Host& host,
                                                       std::vector<SavedState>& saved);

enum class Undo { dead_runs, dead_runs_and_kept_settings };

/// Replays journals, newest first, and discards those from before the last boot. Root replays
/// another user's with that user's rights; anyone else, only their own. Cleanup commands run last.
[[nodiscard]] Restoration recover(const Host& host, Undo what);

/// The watchdog's work: closes stdout once it is watching, and recovers when the owner is gone.
void watch_journal(const Host& host, const Path& journal);

}  // namespace perwatt
