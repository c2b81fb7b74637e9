#include "controls/lease.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "controls/recovery.hpp"
#include "core/process.hpp"
#include "core/text.hpp"

namespace perwatt {
namespace {

constexpr int claim_attempts = 20;

/// A run may lie over `perwatt set`, and goes back to what that set, if that can be read.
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

}  // namespace

Lease::Lease(const Host& host, const std::function<std::vector<SavedState>()>& save, bool will_keep)
    : host_(host) {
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
      if (file.author == ::geteuid()) throw;  // Another user's litter must not stop us.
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
  if (started.error == 0) return static_cast<void>(drain(ready));
  end({});
  throw Error("Cannot start the watchdog, so nothing is changed: " + error_text(started.error) +
              ".");
}

Lease::~Lease() {
  if (!is_active()) return;
  ownership_ = {};
  if (watchdog_ > 0) await_process(watchdog_);
}

void Lease::release() {
  {
    const NodeLock lock{host_};
    update_journal(journal_);
  }
  if (watchdog_ > 0) {
    ::kill(watchdog_, SIGKILL);
    await_process(watchdog_);
  }
  ownership_ = {};
  claim_.reset();
}

void Lease::end(std::vector<SavedState> changed) {
  if (!is_active()) return;
  const auto failures = restore_devices(host_, changed);
  journal_.saved = std::move(changed);
  release();
  if (!failures.empty()) {
    throw Error(fmt::format("{}\nWhat to put back is in {}. To try again, run: perwatt restore",
                            join(failures, "\n"), journal_.path.string()));
  }
}

void Lease::keep() {
  journal_.is_kept = true;
  release();
}

}  // namespace perwatt
