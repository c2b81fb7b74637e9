#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "controls/journal.hpp"
#include "controls/node_lock.hpp"

namespace perwatt {

/// The right to change some devices, and the means to put them back whatever happens: a claim, a
/// journal, and a watchdog process that replays the journal if this one dies.
class Lease {
 public:
  /// Calls `save` when no other perwatt can be changing anything. Throws Error if one holds a
  /// device, or has left it changed, since its values would not be the originals.
  Lease(const Host& host, const std::function<std::vector<SavedState>()>& save, bool will_keep);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  /// If the lease was not ended, the watchdog restores everything.
  ~Lease();

  /// Replaces the journal's states with fuller ones of the same devices.
  void amend(std::vector<SavedState> saved);
  /// A warning if, on this node, a kill could leave the devices changed in spite of the journal.
  [[nodiscard]] std::optional<std::string> risk() const;

  /// Restores the changed devices. Throws Error, and keeps the journal, if something stays changed.
  void end(std::vector<SavedState> changed);
  /// Leaves the devices as they are, until `perwatt restore`.
  void keep();

  [[nodiscard]] bool is_active() const { return static_cast<bool>(ownership_); }
  /// The watchdog waits for any process that inherits this.
  [[nodiscard]] const File& ownership() const { return ownership_; }

 private:
  [[nodiscard]] bool try_to_claim(const std::function<std::vector<SavedState>()>& save,
                                  bool will_keep, bool is_last_try);
  void start_watchdog();
  void write_journal();
  /// Both give up the devices. The first kills the watchdog, and the second waits for its replay.
  void release();
  void leave_to_watchdog();

  const Host& host_;
  std::optional<Claim> claim_;
  Journal journal_;
  /// The lock on the journal's first file, which the watchdog waits on.
  File ownership_;
  File amended_ownership_;
  pid_t watchdog_ = -1;
};

}  // namespace perwatt
