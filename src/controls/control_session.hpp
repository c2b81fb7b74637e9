#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "controls/journal.hpp"
#include "controls/watchdog.hpp"
#include "results/setting.hpp"

namespace perwatt {

using Controls = std::map<std::string, std::unique_ptr<Control>>;

/// As Knob::open, but also unavailable if the host is read-only or has no place for a journal.
[[nodiscard]] Probe<std::unique_ptr<Control>> open_control(const Knob& knob, const Host& host,
                                                           Reach reach);

/// The right to change some knobs, and the duty to put them back. With no controls it does nothing.
class ControlSession {
 public:
  /// Undoes dead runs, then journals the present settings. Throws Error if another perwatt holds
  /// one of the devices, whose values would not be the originals.
  ControlSession(const Host& host, const Controls& controls);
  ControlSession(const ControlSession&) = delete;
  ControlSession& operator=(const ControlSession&) = delete;
  /// Restores what it can. Call `close` to hear of failures.
  ~ControlSession();

  /// Sets the knobs that `setting` gives a value; the others are as they were found.
  void apply(const Setting& setting);
  /// How the hardware differs from `setting`, if it does.
  [[nodiscard]] std::optional<std::string> mismatch(const Setting& setting) const;

  /// Restores everything. Throws Error, and keeps the journal, if something stays changed.
  void close();

  /// What was undone of earlier, dead runs.
  [[nodiscard]] const std::vector<std::string>& recovered() const { return recovered_; }

 private:
  void revert(const std::string& knob);

  const Host& host_;
  const Controls& controls_;
  Journal journal_;
  File ownership_;
  std::optional<Watchdog> watchdog_;
  std::set<std::string> changed_;
  std::vector<std::string> recovered_;
};

}  // namespace perwatt
