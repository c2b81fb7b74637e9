#pragma once

#include <string>
#include <vector>

#include "controls/journal.hpp"
#include "results/restoration.hpp"

namespace perwatt {

/// Puts devices back, last first. One failure does not stop the rest. Those that failed stay in
/// `saved`, and the reasons are returned.
[[nodiscard]] std::vector<std::string> restore_devices(const Host& host,
                                                       std::vector<SavedState>& saved);

/// Replays the journals of this user's dead runs, and discards those from before the last boot.
[[nodiscard]] Restoration recover_dead_runs(const Host& host, const JournalFolder& locked);

}  // namespace perwatt
