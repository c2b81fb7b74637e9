#include "controls/recovery.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "core/registry.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

std::string describe_changes(const Journal& journal) {
  std::map<std::string, int> devices;
  for (const SavedState& state : journal.saved) ++devices[state.knob];
  std::vector<std::string> knobs;
  knobs.reserve(devices.size());
  for (const auto& [knob, count] : devices) {
    knobs.push_back(fmt::format("{} on {} device{}", knob, count, count == 1 ? "" : "s"));
  }
  return join(knobs, " and ");
}

void recover(const Host& host, const Path& path, Restoration& result) {
  struct stat file {};
  if (::lstat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return;
  Journal journal = read_journal(path);
  const std::string changes = describe_changes(journal);
  if (owner_is_alive(path)) {
    return result.in_use.push_back(
        fmt::format("Process {} is running and holds {}. It restores that when it ends.",
                    journal.pid, changes));
  }
  if (file.st_uid != ::geteuid()) {
    throw Error(
        fmt::format("A dead run left {} changed. Its owner must restore it: sudo -u '#{}' "
                    "perwatt restore",
                    changes, file.st_uid));
  }
  if (journal.boot_id != Host::boot_id()) {
    journal.saved.clear();
  } else if (const auto failures = restore_devices(host, journal.saved); failures.empty()) {
    result.restored.push_back(
        fmt::format("Restored {}, which process {} left changed.", changes, journal.pid));
  } else {
    std::ranges::copy(failures, std::back_inserter(result.failed));
  }
  update_journal(journal);
}

}  // namespace

std::vector<std::string> restore_devices(const Host& host, std::vector<SavedState>& saved) {
  std::vector<std::string> failures;
  for (auto state = saved.end(); state != saved.begin();) {
    --state;
    try {
      const Knob* knob = Registration<Knob>::find(state->knob);
      if (knob == nullptr) throw Error("This version of perwatt has no such knob.");
      knob->restore(host, *state);
      state = saved.erase(state);
    } catch (const std::exception& error) {
      failures.push_back(
          fmt::format("{} on {} is not restored. {}", state->knob, state->device, error.what()));
    }
  }
  return failures;
}

Restoration recover_dead_runs(const Host& host, const JournalFolder& /*locked*/) {
  Restoration result;
  for (const Path& path : JournalFolder::list(host)) {
    try {
      recover(host, path, result);
    } catch (const Error& error) {
      result.failed.emplace_back(error.what());
    }
  }
  return result;
}

}  // namespace perwatt
