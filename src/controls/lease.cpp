#include "controls/lease.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "controls/cgroups.hpp"
#include "controls/recovery.hpp"
#include "core/process.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

constexpr int claim_attempts = 20;

/// Throws if another journal holds a wanted device. A run may change what `perwatt set` has set,
/// and goes back to that value, provided that it can be read.
void require_no_clash(const Journal& other, const std::vector<SavedState>& wanted, bool will_keep) {
  const auto clash = std::ranges::find_first_of(
      wanted, other.saved, [&](const SavedState& ours, const SavedState& theirs) {
        return ours.device == theirs.device &&
               (!other.is_kept || (ours.is_reset && !will_keep && ours.kind == theirs.kind));
      });
  if (clash == wanted.end() || other.boot_id != Host::boot_id()) return;
  if (owner_is_alive(other.path)) {
    throw Error(fmt::format("Another perwatt, process {}, holds {}. Wait for it to end.", other.pid,
                            clash->device));
  }
  throw Error(fmt::format("{} is still as {} left it. First run: perwatt restore", clash->device,
                          other.is_kept ? "perwatt set" : fmt::format("process {}", other.pid)));
}

void require_lasting_journal(const Host& host) {
  const auto found = journal_folder(host);
  const Path* folder = std::get_if<Path>(&found);
  if (folder == nullptr || is_lasting_folder(host, *folder)) return;
  throw Error(fmt::format(
      "The journal would lie in {}, which goes at logout, and nothing could undo the change then. "
      "Use sudo, or ask for the right to write to /run/perwatt.",
      folder->string()));
}

}  // namespace

Lease::Lease(const Host& host, const std::function<std::vector<SavedState>()>& save, bool will_keep)
    : host_(host) {
  if (will_keep) require_lasting_journal(host);
  // The watchdog of a run that has just died holds its claim for a moment longer.
  for (int attempt = 1; !try_to_claim(save, will_keep, attempt == claim_attempts); ++attempt) {
    std::this_thread::sleep_for(std::chrono::milliseconds{25});
  }
  start_watchdog();
}

bool Lease::try_to_claim(const std::function<std::vector<SavedState>()>& save, bool will_keep,
                         bool is_last_try) {
  const NodeLock lock{host_};
  if (!lock.is_held())
    throw Error("Another process has held perwatt's lock on /sys for 10 s, so nothing is changed.");
  std::vector<SavedState> saved = save();
  for (const JournalFile& file : list_journals(host_)) {
    std::optional<Journal> other;
    try {
      other = read_journal(file.path);
    } catch (const Error&) {
      if (file.author == ::geteuid()) throw;  // Another user's damaged file must not stop us.
    }
    if (other) require_no_clash(*other, saved, will_keep);
  }
  if (const auto& device = claim_.emplace(host_, saved, lock).contested()) {
    if (is_last_try)
      throw Error(fmt::format("Another user's perwatt holds {}. Wait for it to end.", *device));
    return false;
  }
  std::tie(journal_, ownership_) = create_journal(host_, std::move(saved));
  return true;
}

void Lease::start_watchdog() {
  auto [ready, their_end] = make_pipe();
  const File nothing = File::open("/dev/null", O_WRONLY);
  Launch launch{.command = {"/proc/self/exe", "restore", "--watch", journal_.path},
                .user = std::nullopt,
                .input = claim_->file().descriptor(),
                .output = their_end.descriptor(),
                .errors = nothing.descriptor(),
                .is_detached = true};
  ::sigfillset(&launch.mask);
  const Started started = start_process(launch);
  their_end = {};
  watchdog_ = started.process;
  if (started.error == 0) {
    std::ignore = drain(ready);
    return;
  }
  end({});
  throw Error("Cannot start the watchdog, so nothing is changed: " + error_text(started.error) +
              ".");
}

Lease::~Lease() {
  if (is_active()) leave_to_watchdog();
}

void Lease::leave_to_watchdog() {
  amended_ownership_ = {};
  ownership_ = {};
  if (watchdog_ > 0) await_process(watchdog_);
  claim_.reset();
}

void Lease::amend(std::vector<SavedState> saved) {
  if (saved == journal_.saved) return;
  journal_.saved = std::move(saved);
  const NodeLock lock{host_};
  amended_ownership_ = update_journal(journal_);
}

std::optional<std::string> Lease::risk() const {
  if (!batch_job_cgroup(::getpid()) || is_lasting_folder(host_, journal_.path.parent_path()))
    return std::nullopt;
  return "The batch system can kill perwatt together with its watchdog, and this node has no "
         "/run/perwatt for an epilog to restore from.";
}

void Lease::release() {
  if (watchdog_ > 0) ::kill(watchdog_, SIGKILL);
  leave_to_watchdog();
}

void Lease::write_journal() {
  const NodeLock lock{host_};
  update_journal(journal_);
}

void Lease::end(std::vector<SavedState> changed) {
  if (!is_active()) return;
  const RestoreErrors errors = restore_devices(host_, changed);
  journal_.saved = std::move(changed);
  write_journal();
  if (errors.offline.empty()) {
    release();
  } else {
    leave_to_watchdog();
  }
  if (!errors.failures.empty()) {
    throw Error(fmt::format("{}\nWhat to put back is in {}. To try again, run: perwatt restore",
                            join(errors.all(), "\n"), journal_.path.string()));
  }
  if (!errors.offline.empty()) throw Error(join(errors.offline, "\n"));
}

void Lease::keep() {
  journal_.is_kept = true;
  write_journal();
  release();
}

}  // namespace perwatt
