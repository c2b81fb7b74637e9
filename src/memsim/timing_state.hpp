#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "memsim/device.hpp"

namespace perwatt::memsim {

enum Command { activate, precharge, read, write, refresh };
/// The commands before `refresh`, which go to one bank.
constexpr int bank_commands = 4;
using CommandCycles = std::array<Cycle, bank_commands>;

/// When each command may next go to each bank of a channel, by the timing rules alone.
class TimingState {
 public:
  explicit TimingState(const Device& device);

  /// For a refresh, `bank` is any of the rank's.
  void record(Command command, int bank, Cycle now);

  [[nodiscard]] Cycle earliest(Command command, int bank) const {
    return std::max(banks_[bank][command], groups_[bank >> group_shift_][command]);
  }
  /// This holds once all of the rank's banks are closed.
  [[nodiscard]] Cycle earliest_refresh(int rank) const { return ranks_[rank].refresh; }

 private:
  struct Rank {
    /// When each of the last four activates leaves the window of tFAW, oldest first.
    std::array<Cycle, 4> window{};
    Cycle refresh = 0;
  };

  /// The least gaps, indexed by the earlier command, the later one's place, and the later command.
  std::array<std::array<CommandCycles, 4>, refresh + 1> gaps_{};
  Timings timings_;
  int group_shift_, rank_shift_;
  /// Limits that hold for a whole group, a rank or the channel are kept once for each group.
  std::vector<CommandCycles> banks_, groups_;
  std::vector<Rank> ranks_;
};

}  // namespace perwatt::memsim
