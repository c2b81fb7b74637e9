#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "controls/knob.hpp"

namespace perwatt {

/// The kind of SavedState that is a user's command, and not a device's value.
constexpr std::string_view cleanup_kind = "cleanup";

/// The settings that one perwatt found, on disk before it changes any. Its owner holds a lock on
/// the file, which the kernel drops when the owner dies.
struct Journal {
  Path path;
  long pid = 0;
  std::string boot_id;
  /// Seconds since the boot. Changes are undone newest first.
  double created = 0;
  /// It was made by `perwatt set`, so it stays until `perwatt restore`.
  bool is_kept = false;
  std::vector<SavedState> saved;

  [[nodiscard]] bool is_cleanup() const { return !saved.empty() && saved[0].kind == cleanup_kind; }
};

/// A journal's file, and the user whose rights it may be replayed with: the least trusted of
/// those who could have put it there.
struct JournalFile {
  Path path;
  uid_t author = 0;
};

/// /run/perwatt if this user can write there, else the user's runtime folder. Creates nothing.
[[nodiscard]] Probe<Path> journal_folder(const Host& host);

/// Whether journals there outlast their user's logout.
[[nodiscard]] bool is_lasting_folder(const Host& host, const Path& folder);

/// Every journal that this user can see; root sees all.
[[nodiscard]] std::vector<JournalFile> list_journals(const Host& host);

/// Writes a new journal atomically. The owner lives as long as the returned file is open.
[[nodiscard]] std::pair<Journal, File> create_journal(const Host& host,
                                                      std::vector<SavedState> saved);

/// Throws Error if the file is damaged.
[[nodiscard]] Journal read_journal(const Path& path);

/// What this user's or root's journals hold for a device. A driver cannot show every limit, and
/// this tells one that perwatt has set from one of the site's.
[[nodiscard]] std::vector<SavedState> journaled_states(const Host& host, const std::string& device);

/// Replaces the file with what is left to restore, or removes it if nothing is. The new file has an
/// owner as long as the returned one is open.
File update_journal(const Journal& journal);

[[nodiscard]] bool owner_is_alive(const Path& journal);
/// Returns once the owner of this open journal is gone.
void await_owner(const File& journal);

}  // namespace perwatt
