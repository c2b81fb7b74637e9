#pragma once

#include <functional>
#include <vector>

#include "memsim/queues.hpp"
#include "memsim/timing_state.hpp"
#include "memsim/trace_result.hpp"

namespace perwatt::memsim {

struct IssuedCommand {
  Cycle cycle;
  Command command;
  int bank;
  int row;
  /// The request that a read or write serves. The pointer is valid only during the call.
  const Request* request;
};

/// One channel and its controller, which follows DRAMsim3's policy. In each cycle:
///
///   1. Requests are accepted. Those of one address merge, and a pending write answers a read.
///   2. One command issues, or in HBM one row and one column command. A due refresh goes first.
///      Otherwise the banks take turns, and a bank serves row hits before older misses (FR-FCFS).
///   3. One request moves on to its bank's queue (see Queues).
///
/// The simulation is event-driven: it jumps to the next cycle in which any of these can happen.
/// Unlike DRAMsim3, it lets no request starve, takes turns among the banks of a PER_RANK queue too,
/// and auto-precharges as soon as tRAS, tRTP and tWR allow.
class Channel {
 public:
  /// A listener must not call back into the channel.
  using Listener = std::function<void(const IssuedCommand&)>;
  enum class Events { reads_and_writes, everything };

  explicit Channel(const Device& device, Listener listener = {},
                   Events events = Events::reads_and_writes);

  /// Accepts the request in the first cycle with room, from `cycle` on, and returns that cycle.
  Cycle offer(Request request, Cycle cycle);
  /// Simulates the cycles before this one.
  void run_until(Cycle cycle);
  /// Simulates the next cycle in which something may happen.
  void step();
  /// Runs until every read has had its command and, with `and_writes`, every write too.
  void finish(bool and_writes);

  /// When the last read that had its command has its data, or the last write was acknowledged.
  [[nodiscard]] Cycle last_completion() const { return last_completion_; }
  /// When the data of the last write command are in the chips.
  [[nodiscard]] Cycle last_write() const { return last_write_; }
  /// The activity in the cycles simulated so far.
  [[nodiscard]] DramActivity activity() const;

 private:
  static constexpr int closed = -1;
  struct Bank {
    /// For each command, 0 if a queued request needs it, or else `never`.
    CommandCycles wanted{never, never, never, never};
    int row = closed;
    /// The reads and writes since the row was opened.
    std::int64_t accesses = 0;
  };
  struct Rank {
    int open_banks = 0;
    /// With auto-precharge, `open_until` may lie in the future.
    Cycle open_since = 0, open_until = 0;
  };
  /// The bank that has a command ready soonest. Ties go to the first in round-robin order.
  struct NextCommand {
    Cycle cycle = never;
    int bank = 0;
  };

  [[nodiscard]] Cycle next_event() const;
  void simulate(Cycle cycle);
  void skip_idle_refreshes(Cycle until);

  void update_wanted_commands(int bank);
  [[nodiscard]] Cycle ready_cycle(int bank) const;
  [[nodiscard]] int turn_of(int bank) const;
  [[nodiscard]] NextCommand plan_from(Cycle cycle) const;
  void replan_for(int bank);
  [[nodiscard]] std::pair<Command, int> first_ready(int bank) const;

  [[nodiscard]] NextCommand plan_refresh() const;
  void advance_refresh();
  void issue_commands();
  void issue(Command command, int bank, int position);
  void open_row(int bank, int row);
  void close_row(int bank, Cycle cycle);
  void access(Command command, int bank, int position);
  void report(Command command, int bank, int row) const;

  Device device_;
  Listener listener_;
  bool reports_everything_;
  int rank_shift_;
  Queues queues_;
  TimingState timing_;
  std::vector<Bank> banks_;
  std::vector<Rank> ranks_;

  /// The first cycle that has not been simulated.
  Cycle now_ = 0;
  NextCommand plan_;
  int last_served_ = 0;
  /// No request can move to its bank until some queue changes.
  bool is_stalled_ = false;

  Cycle refresh_interval_, next_refresh_;
  int refreshes_owed_ = 0, refresh_rank_ = 0;
  /// The next precharge on the way to a refresh, or the refresh itself.
  NextCommand refresh_plan_;

  std::int64_t unserved_reads_ = 0, unserved_writes_ = 0;
  Cycle last_completion_ = 0, last_write_ = 0;
  DramActivity activity_;
};

}  // namespace perwatt::memsim
