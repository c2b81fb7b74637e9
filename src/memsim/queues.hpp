#pragma once

#include <vector>

#include "memsim/address_map.hpp"

namespace perwatt::memsim {

/// A request to read or write one burst.
struct Request {
  Address address = 0;
  Location location;
  bool is_write = false;
  /// The caller's own pointer, which comes back with the request's command.
  void* owner = nullptr;
  /// When it was accepted; for a write in a bank's queue, when it got there.
  Cycle since = 0;
  /// The reads that this one answers, itself included.
  std::int64_t merged_reads = 1;
};

/// A channel's read queue and write buffer, and the bank queues that they feed. Each cycle, the
/// oldest read whose bank has room moves there. Writes are instead drained together, once the
/// buffer is full or holds more than eight while the banks are idle. A write whose address has a
/// read pending ends the drain.
class Queues {
 public:
  explicit Queues(const Device& device);

  [[nodiscard]] bool has_room(bool is_write) const {
    return std::ssize(transactions_[is_write ? 1 : 0].requests) < request_capacity_;
  }
  void push(const Request& request);
  /// The read or write of this address that awaits its command, if there is one.
  [[nodiscard]] Request* pending(const Request& like, bool is_write);

  /// This is false only if `move_one` would change nothing.
  [[nodiscard]] bool may_move() const {
    if (is_serving_overdue_ || draining_ > 0)
      return is_serving_overdue_ || transactions_[1].movable > 0;
    return transactions_[0].movable > 0 || wants_drain();
  }
  struct Step {
    /// The bank that got a request, or -1.
    int bank;
    /// If nothing changed, later steps change nothing either until a request comes or goes.
    bool has_changed;
  };
  /// One cycle's step, which moves at most one request to its bank.
  Step move_one(Cycle now);
  /// Prevents starvation. If a request has waited since before `cycle`, only reads that old move
  /// on, until they and all that the banks hold have been served.
  void prioritize_older_than(Cycle cycle);
  /// From now on, writes are drained without waiting for more.
  void flush() { is_flushing_ = true; }

  [[nodiscard]] const std::vector<Request>& of_bank(int bank) const { return banks_[bank]; }
  /// The banks that have a request, in no order.
  [[nodiscard]] const std::vector<int>& busy_banks() const { return busy_banks_; }
  Request take(int bank, int position);

 private:
  struct TransactionQueue {
    std::vector<Request> requests;
    /// How many of the requests go to a bank whose queue has room.
    int movable = 0;
  };
  /// The slots of one bank's queue, or of the queue that the banks of a rank share.
  struct BankSlots {
    int taken = 0;
    /// How many reads, and how many writes, wait for these slots.
    std::array<int, 2> waiting{};
  };
  using Position = std::vector<Request>::iterator;

  [[nodiscard]] bool wants_drain() const {
    // Nine writes are DRAMsim3's threshold.
    const int drain_threshold = is_flushing_ ? 1 : 9;
    const auto writes = std::ssize(transactions_[1].requests);
    return writes >= request_capacity_ || (writes >= drain_threshold && busy_banks_.empty());
  }
  [[nodiscard]] bool has_room_in(int bank) const {
    return slots_[bank >> slots_shift_].taken < bank_capacity_;
  }
  [[nodiscard]] Position oldest_movable(bool is_write);
  int move(Position request);
  int move_write(Cycle now);
  int move_read(Cycle accepted_before = never);
  void count_as_movable(const BankSlots& slots, int sign);

  int request_capacity_, bank_capacity_, slots_shift_;
  /// The first holds the reads, and the second the writes.
  std::array<TransactionQueue, 2> transactions_;
  std::vector<std::vector<Request>> banks_;
  std::vector<BankSlots> slots_;
  std::vector<int> busy_banks_;
  /// Writes that the present drain has yet to move.
  int draining_ = 0;
  bool is_flushing_ = false, is_serving_overdue_ = false;
  Cycle overdue_before_ = 0;
};

}  // namespace perwatt::memsim
