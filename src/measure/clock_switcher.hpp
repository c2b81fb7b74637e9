#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <thread>

#include "measure/region_channel.hpp"
#include "results/setting.hpp"

namespace perwatt {

/// Merges the settings that several processes request into the fastest and safest one. That has the
/// highest value of each knob, where leaving a knob as found counts as higher than any.
[[nodiscard]] Setting arbitrate(const std::vector<const Setting*>& requested);

/// Sets the knobs as the program's processes enter and leave the regions of a profile, on a thread
/// of its own. The program needs no privilege: it only says where it is.
class ClockSwitcher {
 public:
  /// `plan.setting` is in force at first. `channel` and `plan` must outlive the switcher.
  ClockSwitcher(RegionChannel& channel, const Plan& plan,
                std::function<void(const Setting&)> apply);
  ClockSwitcher(const ClockSwitcher&) = delete;
  ClockSwitcher& operator=(const ClockSwitcher&) = delete;
  ~ClockSwitcher() { stop(); }

  /// Stops switching, and adds what it did to `run`. Returns the setting in force.
  Setting finish(Run& run);

 private:
  void serve();
  void stop();
  [[nodiscard]] Setting wanted() const;

  PerwattChannel* channel_;
  const Plan& plan_;
  std::function<void(const Setting&)> apply_;
  std::map<std::uint32_t, const Setting*> of_region_;
  Setting in_force_;
  std::uint64_t switches_ = 0;
  Seconds longest_switch_;
  std::optional<std::string> failure_;
  std::atomic<bool> is_stopping_ = false;
  std::thread thread_;
};

}  // namespace perwatt
