#pragma once

#include <optional>
#include <vector>

#include "controls/knob.hpp"

namespace perwatt {

/// The settings that one perwatt found, on disk before it changes any. Its owner holds a lock on
/// the file, which the kernel drops when the owner dies.
struct Journal {
  Path path;
  long pid = 0;
  std::string boot_id;
  std::vector<SavedState> saved;
};

/// The node-local folder of the journals. While one of these exists, no other perwatt creates or
/// replays a journal there.
class JournalFolder {
 public:
  /// /run/perwatt if this user can write there, else the user's runtime folder. Creates nothing.
  [[nodiscard]] static Probe<Path> locate(const Host& host);

  /// Creates the folder and waits for its lock. Throws Error if there is no place for it.
  explicit JournalFolder(const Host& host);

  /// Every journal that this user can see, with those in the other folder.
  [[nodiscard]] static std::vector<Path> list(const Host& host);

  /// Writes a new journal atomically. The owner lives as long as the returned file is open.
  [[nodiscard]] std::pair<Journal, File> create(std::vector<SavedState> saved) const;

 private:
  Path folder_;
  File lock_;
};

/// Throws Error if the file is damaged.
[[nodiscard]] Journal read_journal(const Path& path);

/// Replaces the file with what is left to restore, or removes it if nothing is.
void update_journal(const Journal& journal);

[[nodiscard]] bool owner_is_alive(const Path& journal);
/// Returns once the owner has gone, or finished.
void await_owner(const Path& journal);

}  // namespace perwatt
