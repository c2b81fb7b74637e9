#include "controls/control_session.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "controls/recovery.hpp"
#include "core/text.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {
namespace {

void require_unclaimed(const Host& host, const std::vector<SavedState>& wanted,
                       const Restoration& recovery) {
  for (const Path& path : JournalFolder::list(host)) {
    const Journal other = read_journal(path);
    const auto same_device = [](const SavedState& a, const SavedState& b) {
      return a.knob == b.knob && a.device == b.device;
    };
    const auto clash = std::ranges::find_first_of(wanted, other.saved, same_device);
    if (clash == wanted.end()) continue;
    if (!owner_is_alive(path)) throw Error(join(recovery.failed, "\n"));
    throw Error(fmt::format("Another perwatt, process {}, holds {} on {}. Wait for it to end.",
                            other.pid, clash->knob, clash->device));
  }
}

const Choice* new_value(const Setting& setting, const std::string& knob) {
  const Choice* choice = find_choice(setting, knob);
  return choice != nullptr && !choice->as_found ? choice : nullptr;
}

}  // namespace

Probe<std::unique_ptr<Control>> open_control(const Knob& knob, const Host& host, Reach reach) {
  auto control = knob.open(host, reach);
  if (std::holds_alternative<Unavailable>(control)) return control;
  if (host.is_read_only()) {
    return Unavailable{"PERWATT_READ_ONLY forbids every change to the hardware.",
                       "Unset it, if this machine is yours to change."};
  }
  const auto folder = JournalFolder::locate(host);
  if (const auto* absent = std::get_if<Unavailable>(&folder)) return *absent;
  return control;
}

ControlSession::ControlSession(const Host& host, const Controls& controls)
    : host_(host), controls_(controls) {
  if (controls.empty()) return;
  const JournalFolder folder{host};
  const Restoration recovery = recover_dead_runs(host, folder);
  recovered_ = recovery.restored;
  std::vector<SavedState> saved;
  for (const auto& [name, control] : controls) {
    std::ranges::move(control->save(), std::back_inserter(saved));
  }
  require_unclaimed(host, saved, recovery);
  std::tie(journal_, ownership_) = folder.create(std::move(saved));
  watchdog_.emplace(host, journal_.path);
}

ControlSession::~ControlSession() {
  try {
    close();
  } catch (const std::exception&) {
    return;  // The journal stays for `perwatt restore`.
  }
}

void ControlSession::apply(const Setting& setting) {
  try {
    for (const auto& [name, control] : controls_) {
      if (const Choice* choice = new_value(setting, name)) {
        changed_.insert(name);
        control->apply(*choice->number);
      } else if (changed_.contains(name)) {
        revert(name);
      }
    }
  } catch (const Error& error) {
    try {
      close();
    } catch (const Error& also) {
      throw Error(fmt::format("{}\n{}", error.what(), also.what()));
    }
    throw Error(fmt::format("{} Every setting is as it was found.", error.what()));
  }
}

void ControlSession::revert(const std::string& knob) {
  std::vector<SavedState> saved = journal_.saved;
  std::erase_if(saved, [&](const SavedState& state) { return state.knob != knob; });
  if (const auto failures = restore_devices(host_, saved); !failures.empty()) {
    throw Error(failures.front());
  }
  changed_.erase(knob);
}

std::optional<std::string> ControlSession::mismatch(const Setting& setting) const {
  for (const auto& [name, control] : controls_) {
    const Choice* choice = new_value(setting, name);
    if (choice == nullptr) continue;
    if (auto difference = control->mismatch(*choice->number)) return difference;
  }
  return std::nullopt;
}

void ControlSession::close() {
  if (!ownership_) return;
  std::erase_if(journal_.saved, [&](const SavedState& s) { return !changed_.contains(s.knob); });
  const auto failures = restore_devices(host_, journal_.saved);
  {
    const JournalFolder lock{host_};
    update_journal(journal_);
  }
  watchdog_.reset();
  ownership_ = {};
  if (!failures.empty()) {
    throw Error(fmt::format("{}\nThe old values are in {}. To try again, run: perwatt restore",
                            join(failures, "\n"), journal_.path.string()));
  }
}

}  // namespace perwatt
