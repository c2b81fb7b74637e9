#include "controls/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <random>

#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SavedState, knob, device, values)

namespace {

constexpr int journal_format = 1;

std::vector<Path> candidate_folders(const Host& host) {
  const Path runtime = fmt::format("/run/user/{}", ::geteuid());
  std::vector<Path> folders{host.path("/run/perwatt"), host.path(runtime) / "perwatt"};
  const auto named = environment_variable("XDG_RUNTIME_DIR");
  if (named && Path{*named} != runtime) folders.push_back(host.path(*named) / "perwatt");
  return folders;
}

bool can_create_in(Path folder) {
  std::error_code ignored;
  while (!exists(folder, ignored) && folder.has_relative_path()) folder = folder.parent_path();
  return is_directory(folder, ignored) && ::eaccess(folder.c_str(), W_OK | X_OK) == 0;
}

[[noreturn]] void fail_to_write(const Path& path) {
  const std::string why = error_text(errno);
  throw Error(fmt::format("Cannot write the journal {}: {}.", path.string(), why));
}

/// Returns the new file, locked from before it had its name.
File write_locked(const Journal& journal) {
  const nlohmann::json content{{"format", journal_format},
                               {"pid", journal.pid},
                               {"boot_id", journal.boot_id},
                               {"saved", journal.saved}};
  const Path draft = journal.path.parent_path() / ("." + journal.path.filename().string());
  ::unlink(draft.c_str());
  File file = File::open(draft, O_WRONLY | O_CREAT | O_EXCL, 0644);
  if (!file || ::flock(file.descriptor(), LOCK_EX) != 0 || !file.write(content.dump(1)) ||
      std::rename(draft.c_str(), journal.path.c_str()) != 0) {
    const int error = errno;
    ::unlink(draft.c_str());
    errno = error;
    fail_to_write(journal.path);
  }
  return file;
}

}  // namespace

Probe<Path> JournalFolder::locate(const Host& host) {
  for (const Path& folder : candidate_folders(host)) {
    if (can_create_in(folder)) return folder;
  }
  return Unavailable{
      "There is no place for the journal that undoes a change, so nothing is changed.",
      "An administrator can make one with: sudo install -d -m 1777 /run/perwatt"};
}

JournalFolder::JournalFolder(const Host& host) {
  const auto found = locate(host);
  if (const auto* absent = std::get_if<Unavailable>(&found)) throw Error(absent->text());
  folder_ = std::get<Path>(found);
  std::error_code shows_when_opening;
  create_directories(folder_, shows_when_opening);
  lock_ = File::open(folder_, O_RDONLY | O_DIRECTORY);
  if (!lock_ || ::flock(lock_.descriptor(), LOCK_EX) != 0) fail_to_write(folder_);
}

std::vector<Path> JournalFolder::list(const Host& host) {
  std::vector<Path> journals;
  for (const Path& folder : candidate_folders(host)) {
    std::ranges::copy(list_folder(folder, "journal-"), std::back_inserter(journals));
  }
  return journals;
}

std::pair<Journal, File> JournalFolder::create(std::vector<SavedState> saved) const {
  // Process numbers repeat, over time and across containers.
  const auto name = fmt::format("journal-{}-{:08x}.json", ::getpid(), std::random_device{}());
  Journal journal{folder_ / name, ::getpid(), Host::boot_id(), std::move(saved)};
  File ownership = write_locked(journal);
  return {std::move(journal), std::move(ownership)};
}

Journal read_journal(const Path& path) {
  try {
    const auto content = nlohmann::json::parse(read_text(path).value_or(""));
    if (content.at("format") != journal_format) {
      throw Error(fmt::format("{} is from another version of perwatt. Restore it with that one.",
                              path.string()));
    }
    return {path, content.at("pid"), content.at("boot_id"), content.at("saved")};
  } catch (const nlohmann::json::exception& error) {
    throw Error(
        fmt::format("The journal {} is unreadable or damaged ({}). Check the machine's "
                    "settings by hand, then remove it.",
                    path.string(), error.what()));
  }
}

void update_journal(const Journal& journal) {
  if (!journal.saved.empty()) {
    write_locked(journal);
  } else if (::unlink(journal.path.c_str()) != 0 && errno != ENOENT) {
    fail_to_write(journal.path);
  }
}

// Those who only look take a shared lock, so that they never mistake each other for the owner.
bool owner_is_alive(const Path& journal) {
  const File file = File::open(journal, O_RDONLY | O_NONBLOCK);
  return file && ::flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0;
}

void await_owner(const Path& journal) {
  const File file = File::open(journal, O_RDONLY);
  while (file && ::flock(file.descriptor(), LOCK_SH) != 0 && errno == EINTR) {
  }
}

}  // namespace perwatt
