#include "measure/clock_switcher.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>

#include "regions/channel.h"

namespace perwatt {
namespace {

/// A process that dies in a region sends no request, so the active regions are also polled.
constexpr timespec recheck_after{.tv_nsec = 500'000'000};

void wake_all(std::uint32_t& word) { ::syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX); }

}  // namespace

Setting arbitrate(const std::vector<const Setting*>& requested) {
  Setting agreed = *requested[0];
  for (const Setting* entry : requested) {
    for (Choice& choice : agreed) {
      const Choice* other = find_choice(*entry, choice.name);
      if (other != nullptr && !choice.as_found &&
          (other->as_found || other->number > choice.number))
        choice = *other;
    }
  }
  return agreed;
}

ClockSwitcher::ClockSwitcher(RegionChannel& channel, const Plan& plan,
                             std::function<void(const Setting&)> apply)
    : channel_(channel.shared()), plan_(plan), apply_(std::move(apply)), in_force_(plan.setting) {
  for (const Phase& phase : plan.phases)
    of_region_[channel.switch_at(phase.region)] = &phase.setting;
  of_region_[0] = &plan.setting;
  if (channel_ != nullptr && !plan.phases.empty()) thread_ = std::thread{[this] { serve(); }};
}

Setting ClockSwitcher::wanted() const {
  std::vector<const Setting*> requested;
  for (PerwattActiveRegion& entry : channel_->active_regions) {
    const pid_t process = std::atomic_ref{entry.process}.load();
    if (process <= 0) continue;
    if (::kill(process, 0) != 0 && errno == ESRCH) {
      std::atomic_ref{entry.region}.store(0);
      std::atomic_ref{entry.process}.store(0);
    } else if (const auto found = of_region_.find(std::atomic_ref{entry.region}.load());
               found != of_region_.end()) {
      requested.push_back(found->second);
    }
  }
  return requested.empty() ? plan_.setting : arbitrate(requested);
}

void ClockSwitcher::serve() {
  while (!is_stopping_ && !failure_) {
    const std::uint32_t requests = std::atomic_ref{channel_->requests}.load();
    if (Setting setting = wanted(); setting != in_force_) {
      const Seconds start = now();
      try {
        in_force_ = std::move(setting);
        apply_(in_force_);
      } catch (const std::exception& error) {
        failure_ = error.what();
        std::atomic_ref{channel_->is_abandoned}.store(1);
      }
      longest_switch_ = std::max(longest_switch_, now() - start);
      ++switches_;
    }
    std::atomic_ref{channel_->served}.store(requests);
    wake_all(channel_->served);
    if (!is_stopping_)
      ::syscall(SYS_futex, &channel_->requests, FUTEX_WAIT, requests, &recheck_after);
  }
}

void ClockSwitcher::stop() {
  if (!thread_.joinable()) return;
  is_stopping_ = true;
  ++std::atomic_ref{channel_->requests};
  wake_all(channel_->requests);
  thread_.join();
  if (std::atomic_ref{channel_->is_abandoned}.exchange(1) != 0 && !failure_)
    failure_ = "a switch took over 2 s, so the program stopped waiting for them";
}

Setting ClockSwitcher::finish(Run& run) {
  stop();
  run.switches = switches_;
  run.switch_time = longest_switch_;
  if (failure_) run.setting_error = "The profile was given up during the run: " + *failure_;
  return in_force_;
}

}  // namespace perwatt
