#include "memsim/channel.hpp"

#include <algorithm>
#include <bit>

namespace perwatt::memsim {
namespace {

/// After this many accesses to a row, the oldest request may close it although row hits are
/// waiting.
constexpr int row_hit_cap = 4;
/// A request that has waited this many times tREFI gets priority.
constexpr Cycle starvation_limit_in_refreshes = 8;
/// A bank's place in the round-robin order fits into this many bits.
constexpr int turn_bits = 10;
constexpr int turn_mask = (1 << turn_bits) - 1;

/// A write may not pass a read of the same burst.
bool would_overtake_read(const std::vector<Request>& queue, const Request& request) {
  return request.is_write && std::any_of(queue.data(), &request, [&](const Request& earlier) {
           return !earlier.is_write && earlier.location.row == request.location.row &&
                  earlier.location.column == request.location.column;
         });
}

}  // namespace

Channel::Channel(const Device& device, Listener listener, Events events)
    : device_(device),
      listener_(std::move(listener)),
      reports_everything_(listener_ && events == Events::everything),
      rank_shift_(std::countr_zero<unsigned>(device.banks_per_rank())),
      queues_(device),
      timing_(device),
      banks_(device.banks()),
      ranks_(device.ranks),
      refresh_interval_(device.timings.refi / device.ranks),
      next_refresh_(refresh_interval_) {}

Cycle Channel::offer(Request request, Cycle cycle) {
  run_until(cycle);
  while (!queues_.has_room(request.is_write)) step();
  request.since = now_;
  auto& accepted = request.is_write ? activity_.writes : activity_.reads;
  ++accepted;
  const bool hits_write = unserved_writes_ > 0 && queues_.pending(request, true) != nullptr;
  if (request.is_write || hits_write) last_completion_ = std::max(last_completion_, now_ + 1);
  if (hits_write) {
    activity_.read_latency += request.is_write ? 0 : 1;
    return now_;
  }
  if (Request* reader = request.is_write ? nullptr : queues_.pending(request, false)) {
    ++reader->merged_reads;
    // Each merged read is later charged with the first one's whole wait, so subtract the excess.
    activity_.read_latency -= static_cast<double>(now_ - reader->since);
    return now_;
  }
  auto& unserved = request.is_write ? unserved_writes_ : unserved_reads_;
  ++unserved;
  queues_.push(request);
  is_stalled_ = false;
  return now_;
}

void Channel::run_until(Cycle cycle) {
  for (Cycle event = next_event(); event < cycle; event = next_event()) {
    simulate(event);
    if (cycle - next_refresh_ > device_.timings.refi) skip_idle_refreshes(cycle);
  }
  now_ = std::max(now_, cycle);
}

void Channel::step() { simulate(next_event()); }

void Channel::finish(bool and_writes) {
  if (and_writes) queues_.flush();
  is_stalled_ = false;
  while (unserved_reads_ > 0 || (and_writes && unserved_writes_ > 0)) step();
}

DramActivity Channel::activity() const {
  DramActivity activity = activity_;
  for (const Rank& rank : ranks_) {
    const Cycle uncounted =
        rank.open_banks > 0 ? now_ - rank.open_since : std::min<Cycle>(now_ - rank.open_until, 0);
    activity.open_rank_cycles += static_cast<double>(uncounted);
  }
  activity.closed_rank_cycles =
      static_cast<double>(now_) * device_.ranks - activity.open_rank_cycles;
  return activity;
}

Cycle Channel::next_event() const {
  if (!is_stalled_ && queues_.may_move()) return now_;
  return std::max(now_, std::min({plan_.cycle, refresh_plan_.cycle, next_refresh_}));
}

void Channel::simulate(Cycle cycle) {
  now_ = cycle;
  if (cycle == next_refresh_) {
    next_refresh_ += refresh_interval_;
    ++refreshes_owed_;
    refresh_plan_ = plan_refresh();
    plan_ = plan_from(cycle);
    queues_.prioritize_older_than(cycle - starvation_limit_in_refreshes * device_.timings.refi);
    is_stalled_ = false;
  }
  if (std::min(plan_.cycle, refresh_plan_.cycle) <= cycle) issue_commands();
  if (!is_stalled_ && queues_.may_move()) {
    const auto [bank, has_changed] = queues_.move_one(cycle);
    if (bank >= 0) replan_for(bank);
    is_stalled_ = !has_changed;
  }
  now_ = cycle + 1;
}

/// Whole rounds of refreshes leave an idle channel as they found it. The last round is simulated,
/// since it can delay what follows.
void Channel::skip_idle_refreshes(Cycle until) {
  const bool is_idle = queues_.busy_banks().empty() && !queues_.may_move() &&
                       refreshes_owed_ == 0 &&
                       std::ranges::all_of(ranks_, [](Rank rank) { return rank.open_banks == 0; });
  if (!is_idle || reports_everything_) return;
  const Cycle round = refresh_interval_ * device_.ranks;
  const Cycle rounds = (until - next_refresh_) / round - 1;
  next_refresh_ += rounds * round;
  activity_.refreshes += rounds * device_.ranks;
}

void Channel::update_wanted_commands(int bank) {
  Bank& state = banks_[bank];
  const auto& queue = queues_.of_bank(bank);
  state.wanted.fill(never);
  if (queue.empty()) return;
  if (state.row == closed) {
    state.wanted[activate] = 0;
    return;
  }
  bool has_hit = false;
  for (const Request& request : queue) {
    if (request.location.row != state.row) continue;
    has_hit = true;
    if (!would_overtake_read(queue, request)) state.wanted[request.is_write ? write : read] = 0;
  }
  if (queue[0].location.row != state.row && (!has_hit || state.accesses >= row_hit_cap))
    state.wanted[precharge] = 0;
}

inline Cycle Channel::ready_cycle(int bank) const {
  if (refreshes_owed_ > 0 && bank >> rank_shift_ == refresh_rank_) return never;
  const auto ready = [&](Command command) {
    return std::max(banks_[bank].wanted[command], timing_.earliest(command, bank));
  };
  return std::min(std::min(ready(activate), ready(precharge)), std::min(ready(read), ready(write)));
}

int Channel::turn_of(int bank) const { return (bank - last_served_ - 1) & turn_mask; }

Channel::NextCommand Channel::plan_from(Cycle cycle) const {
  Cycle first = never << turn_bits;
  for (const int bank : queues_.busy_banks())
    first = std::min(first, std::max(ready_cycle(bank), cycle) << turn_bits | turn_of(bank));
  const auto bank = (first + last_served_ + 1) & turn_mask;
  return {first >> turn_bits, static_cast<int>(bank)};
}

void Channel::replan_for(int bank) {
  const CommandCycles wanted = banks_[bank].wanted;
  update_wanted_commands(bank);
  if (banks_[bank].wanted == wanted) return;
  const Cycle cycle = std::max(ready_cycle(bank), now_ + 1);
  if (bank == plan_.bank) {
    plan_ = plan_from(now_ + 1);
  } else if (std::pair{cycle, turn_of(bank)} < std::pair{plan_.cycle, turn_of(plan_.bank)}) {
    plan_ = {cycle, bank};
  }
}

/// The command, and the position in the bank's queue of the request that it is for.
std::pair<Command, int> Channel::first_ready(int bank) const {
  const Bank& state = banks_[bank];
  const auto is_ready = [&](Command command) {
    return std::max(state.wanted[command], timing_.earliest(command, bank)) <= now_;
  };
  if (state.row == closed) return {activate, 0};
  if (is_ready(precharge)) return {precharge, 0};
  const auto& queue = queues_.of_bank(bank);
  const auto hit = std::ranges::find_if(queue, [&](const Request& request) {
    return request.location.row == state.row && is_ready(request.is_write ? write : read) &&
           !would_overtake_read(queue, request);
  });
  return {hit->is_write ? write : read, hit - queue.begin()};
}

Channel::NextCommand Channel::plan_refresh() const {
  if (refreshes_owed_ == 0) return {};
  const int first_bank = refresh_rank_ << rank_shift_;
  if (ranks_[refresh_rank_].open_banks == 0)
    return {timing_.earliest_refresh(refresh_rank_), first_bank};
  NextCommand plan;
  for (int bank = first_bank; bank < first_bank + device_.banks_per_rank(); ++bank) {
    const Cycle cycle = std::max(timing_.earliest(precharge, bank), now_);
    if (banks_[bank].row != closed && cycle < plan.cycle) plan = {cycle, bank};
  }
  return plan;
}

void Channel::advance_refresh() {
  const int bank = plan_refresh().bank;
  if (banks_[bank].row != closed) {
    issue(precharge, bank, 0);
  } else {
    timing_.record(refresh, bank, now_);
    report(refresh, bank, closed);
    ++activity_.refreshes;
    --refreshes_owed_;
    refresh_rank_ = (refresh_rank_ + 1) % device_.ranks;
  }
  refresh_plan_ = plan_refresh();
}

void Channel::issue_commands() {
  bool was_column = false;
  if (refresh_plan_.cycle <= now_) {
    advance_refresh();
  } else {
    last_served_ = plan_.bank;
    const auto [command, position] = first_ready(plan_.bank);
    issue(command, plan_.bank, position);
    was_column = command >= read;
  }
  plan_ = plan_from(device_.has_two_command_buses ? now_ : now_ + 1);
  if (plan_.cycle > now_) return;
  // As in DRAMsim3, the second scan ends at the first ready command, even if its bus is taken.
  last_served_ = plan_.bank;
  const auto [command, position] = first_ready(plan_.bank);
  if ((command >= read) != was_column) issue(command, plan_.bank, position);
  plan_ = plan_from(now_ + 1);
}

void Channel::issue(Command command, int bank, int position) {
  if (command == activate) {
    open_row(bank, queues_.of_bank(bank)[position].location.row);
  } else if (command == precharge) {
    report(precharge, bank, banks_[bank].row);
    close_row(bank, now_);
  } else {
    access(command, bank, position);
  }
  update_wanted_commands(bank);
}

void Channel::open_row(int bank, int row) {
  timing_.record(activate, bank, now_);
  report(activate, bank, row);
  banks_[bank].row = row;
  banks_[bank].accesses = 0;
  Rank& rank = ranks_[bank >> rank_shift_];
  if (rank.open_banks++ == 0) rank.open_since = std::max(rank.open_until, now_);
  ++activity_.activates;
}

void Channel::close_row(int bank, Cycle cycle) {
  timing_.record(precharge, bank, cycle);
  banks_[bank].row = closed;
  Rank& rank = ranks_[bank >> rank_shift_];
  rank.open_until = std::max(rank.open_until, cycle);
  if (--rank.open_banks == 0)
    activity_.open_rank_cycles += static_cast<double>(rank.open_until - rank.open_since);
  ++activity_.precharges;
}

void Channel::access(Command command, int bank, int position) {
  const Request request = queues_.take(bank, position);
  is_stalled_ = false;
  timing_.record(command, bank, now_);
  if (banks_[bank].accesses++ > 0) ++activity_.row_hits;
  if (command == write) {
    ++activity_.write_commands;
    --unserved_writes_;
    last_write_ = now_ + device_.timings.write_delay();
  } else {
    ++activity_.read_commands;
    --unserved_reads_;
    last_completion_ = now_ + device_.timings.read_delay();
    activity_.read_latency += static_cast<double>(request.merged_reads) *
                              static_cast<double>(last_completion_ - request.since);
  }
  if (listener_)
    listener_({.cycle = now_,
               .command = command,
               .bank = bank,
               .row = request.location.row,
               .request = &request});
  // With auto-precharge, the chip closes the row as soon as the timings allow.
  if (device_.closes_pages) close_row(bank, timing_.earliest(precharge, bank));
}

void Channel::report(Command command, int bank, int row) const {
  if (reports_everything_) listener_({.cycle = now_, .command = command, .bank = bank, .row = row});
}

}  // namespace perwatt::memsim
