#include "controls/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <boost/locale/encoding_utf.hpp>
#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <random>

#include "core/text.hpp"
#include "core/units.hpp"

namespace perwatt {

// Paths and variables are bytes, and JSON holds only Unicode. Base64 would hide them from a reader,
// so each byte stands as the character of that number.
void to_json(nlohmann::json& json, const SavedState& state) {
  json = {{"kind", state.kind},
          {"device", state.device},
          {"values", state.values},
          {"texts", nlohmann::json::object()},
          {"is_reset", state.is_reset}};
  const auto widen = [](const std::string& bytes) {
    const std::vector<unsigned char> unsigned_bytes{bytes.begin(), bytes.end()};
    return boost::locale::conv::utf_to_utf<char>(
        std::u32string{unsigned_bytes.begin(), unsigned_bytes.end()});
  };
  for (const auto& [key, text] : state.texts) json["texts"][widen(key)] = widen(text);
}

void from_json(const nlohmann::json& json, SavedState& state) {
  state = {.kind = json.at("kind"),
           .device = json.at("device"),
           .values = json.at("values"),
           .is_reset = json.at("is_reset")};
  const auto narrow = [](const std::string& text) {
    const auto characters = boost::locale::conv::utf_to_utf<char32_t>(text);
    return std::string{characters.begin(), characters.end()};
  };
  for (const auto& [key, text] : json.at("texts").items()) state.texts[narrow(key)] = narrow(text);
}

namespace {

constexpr int journal_format = 1;
constexpr off_t largest_journal = 4 << 20;

/// The shared folder, then this user's own.
std::vector<Path> own_folders(const Host& host) {
  const Path runtime = fmt::format("/run/user/{}", ::geteuid());
  std::vector<Path> folders{host.path("/run/perwatt"), host.path(runtime) / "perwatt"};
  const auto named = environment_variable("XDG_RUNTIME_DIR");
  if (named && !named->starts_with("/run/user/")) folders.push_back(host.path(*named) / "perwatt");
  return folders;
}

uid_t owner_of(const Path& path) {
  struct stat file {};
  return ::lstat(path.c_str(), &file) == 0 ? file.st_uid : 0;
}

/// The folder must be root's or ours, since its owner could swap our journal for their own.
bool can_create_in(Path folder) {
  std::error_code ignored;
  while (!exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  const uid_t owner = owner_of(folder);
  return is_directory(folder, ignored) && ::eaccess(folder.c_str(), W_OK | X_OK) == 0 &&
         (owner == 0 || owner == ::geteuid());
}

[[noreturn]] void fail_to_write(const Path& path) {
  const std::string why = error_text(errno);
  throw Error(fmt::format("Cannot write the journal {}: {}.", path.string(), why));
}

// Any reader of a file can take flock's locks. So a journal that all may read is owned through a
// write lock, which takes the right to write. A cleanup's journal is private, and is owned through
// flock on a descriptor that cannot write, since the user's setup command inherits that.

bool lock_whole_file(const File& file, short type, int command) {
  struct flock whole {
    .l_type = type, .l_whence = SEEK_SET
  };
  return ::fcntl(file.descriptor(), command, &whole) == 0;
}

File own_privately(const Path& draft) {
  File reading = File::open(draft, O_RDONLY);
  if (reading && ::flock(reading.descriptor(), LOCK_EX | LOCK_NB) == 0) return reading;
  return {};
}

File own_publicly(File writing) {
  if (lock_whole_file(writing, F_WRLCK, F_OFD_SETLK) && ::fchmod(writing.descriptor(), 0644) == 0)
    return writing;
  return {};
}

/// Readers take a shared lock, so that they never mistake each other for the owner.
bool lock_as_reader(const File& journal, bool waits) {
  struct stat status {};
  if (::fstat(journal.descriptor(), &status) == 0 && (status.st_mode & (S_IRGRP | S_IROTH)) == 0)
    return ::flock(journal.descriptor(), waits ? LOCK_SH : LOCK_SH | LOCK_NB) == 0;
  return lock_whole_file(journal, F_RDLCK, waits ? F_OFD_SETLKW : F_OFD_SETLK);
}

/// Returns the new file, locked from before it had its name.
File write_locked(const Journal& journal) {
  const nlohmann::json content{{"format", journal_format},   {"pid", journal.pid},
                               {"boot_id", journal.boot_id}, {"created", journal.created},
                               {"is_kept", journal.is_kept}, {"saved", journal.saved}};
  const Path draft = journal.path.parent_path() / ("." + journal.path.filename().string());
  ::unlink(draft.c_str());
  File writing = File::open(draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
  File owned;
  if (writing && writing.write(content.dump(1)))
    owned = journal.is_cleanup() ? own_privately(draft) : own_publicly(std::move(writing));
  if (!owned || std::rename(draft.c_str(), journal.path.c_str()) != 0) {
    const int error = errno;
    ::unlink(draft.c_str());
    errno = error;
    fail_to_write(journal.path);
  }
  return owned;
}

File open_journal(const Path& path) { return File::open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW); }

}  // namespace

Probe<Path> journal_folder(const Host& host) {
  for (const Path& folder : own_folders(host)) {
    if (can_create_in(folder)) return folder;
  }
  return Unavailable{
      "There is no place for the journal that undoes a change, so nothing is changed.",
      "An administrator can make one with the rule that perwatt doctor prints.",
      {{"/run/perwatt", "1770"}}};
}

bool is_lasting_folder(const Host& host, const Path& folder) {
  return folder == own_folders(host).front();
}

std::vector<JournalFile> list_journals(const Host& host) {
  const auto own = own_folders(host);
  std::set<Path> folders{own.begin(), own.end()};
  if (::geteuid() == 0) {
    for (const Path& runtime : list_folder(host.path("/run/user"), ""))
      folders.insert(runtime / "perwatt");
  }
  std::vector<JournalFile> journals;
  for (const Path& folder : folders) {
    for (const Path& path : list_folder(folder, "journal-")) {
      struct stat file {};
      if (::lstat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode) || file.st_nlink != 1)
        continue;
      const uid_t above = folder == own[0] ? 0 : owner_of(folder.parent_path());
      const uid_t place = above != 0 ? above : owner_of(folder);
      journals.push_back({path, place != 0 ? place : file.st_uid});
    }
  }
  return journals;
}

std::pair<Journal, File> create_journal(const Host& host, std::vector<SavedState> saved) {
  const auto found = journal_folder(host);
  if (const auto* absent = std::get_if<Unavailable>(&found)) throw Error(absent->text());
  const Path& folder = std::get<Path>(found);
  std::error_code shows_when_writing;
  create_directories(folder.parent_path(), shows_when_writing);
  ::mkdir(folder.c_str(), 0755);
  // Process numbers repeat, over time and across containers.
  const auto name = fmt::format("journal-{}-{:08x}.json", ::getpid(), std::random_device{}());
  Journal journal{.path = folder / name,
                  .pid = ::getpid(),
                  .boot_id = Host::boot_id(),
                  .created = now().value,
                  .saved = std::move(saved)};
  File ownership = write_locked(journal);
  return {std::move(journal), std::move(ownership)};
}

Journal read_journal(const Path& path) {
  const File file = open_journal(path);
  struct stat status {};
  const bool is_sane = ::fstat(file.descriptor(), &status) == 0 && status.st_size < largest_journal;
  try {
    const auto content = nlohmann::json::parse(is_sane ? file.read().value_or("") : "");
    if (content.at("format") != journal_format) {
      throw Error(fmt::format("{} is from another version of perwatt. Restore it with that one.",
                              path.string()));
    }
    return {.path = path,
            .pid = content.at("pid"),
            .boot_id = content.at("boot_id"),
            .created = content.at("created"),
            .is_kept = content.at("is_kept"),
            .saved = content.at("saved")};
  } catch (const nlohmann::json::exception&) {
    throw Error(
        fmt::format("The journal {} is unreadable or damaged. Check the machine's settings by "
                    "hand, then remove it.",
                    path.string()));
  }
}

std::vector<SavedState> journaled_states(const Host& host, const std::string& device) {
  std::vector<SavedState> states;
  for (const JournalFile& file : list_journals(host)) {
    if (file.author != 0 && file.author != ::geteuid()) continue;
    try {
      const Journal journal = read_journal(file.path);
      for (const SavedState& saved : journal.saved) {
        if (saved.device == device && journal.boot_id == Host::boot_id()) states.push_back(saved);
      }
    } catch (const Error&) {
      continue;  // A damaged journal proves nothing, and is reported when the knobs are claimed.
    }
  }
  return states;
}

File update_journal(const Journal& journal) {
  if (!journal.saved.empty()) return write_locked(journal);
  if (::unlink(journal.path.c_str()) != 0 && errno != ENOENT) fail_to_write(journal.path);
  return {};
}

bool owner_is_alive(const Path& journal) {
  const File file = open_journal(journal);
  return file && !lock_as_reader(file, false);
}

void await_owner(const File& journal) {
  while (!lock_as_reader(journal, true) && errno == EINTR) {
  }
}

}  // namespace perwatt
