#pragma once

#include <string>
#include <vector>

#include "controls/journal.hpp"
#include "results/restoration.hpp"

namespace perwatt {

/// Why devices are not restored, in sentences.
struct Setbacks {
  std::vector<std::string> failures;
  /// These are restored once their devices are online again.
  std::vector<std::string> offline;

  [[nodiscard]] std::vector<std::string> all() const;
};

/// Puts devices back, last first. One setback does not stop the rest. What must be done again
/// stays in `saved`.
[[nodiscard]] Setbacks restore_devices(const Host& host, std::vector<SavedState>& saved);

enum class Undo {
  /// Only this user's journals, and no cleanup command.
  knobs_of_own_dead_runs,
  dead_runs,
  dead_runs_and_kept_settings
};

/// Replays journals, newest first, and discards those from before the last boot. Root replays
/// another user's with that user's rights; anyone else, only their own, and through the helper
/// those of root's dead runs. Cleanup commands run last.
[[nodiscard]] Restoration recover(const Host& host, Undo what);

}  // namespace perwatt
