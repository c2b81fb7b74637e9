#pragma once

#include <vector>

#include "memsim/request.hpp"

namespace perwatt::memsim {

/// A channel's read queue and write buffer, and the queues of the banks that they feed.
class Queues {
 public:
  explicit Queues(const Device& device);

  [[nodiscard]] bool has_room(bool is_write) const {
    return std::ssize(intakes_[is_write ? 1 : 0].requests) < request_capacity_;
  }
  void push(const Request& request);
  /// The read or write of this address that awaits its command, if there is one.
  [[nodiscard]] Request* pending(const Request& like, bool is_write);

  /// False only if `move_one` would change nothing.
  [[nodiscard]] bool may_move() const {
    if (is_catching_up_ || draining_ > 0) return is_catching_up_ || intakes_[1].movable > 0;
    return intakes_[0].movable > 0 || wants_drain();
  }
  struct Step {
    /// The one that got a request, or -1.
    int bank;
    /// If not, neither will the next step, until a request comes or goes.
    bool has_changed;
  };
  /// One cycle's step, which moves at most one request to its bank.
  Step move_one(Cycle now);
  /// The scheduler alone can put a request off for ever. If one has waited since before `cycle`,
  /// only reads that old move on, until they and all that the banks hold have been served.
  void favour_older_than(Cycle cycle);
  /// From now on, writes do not wait for more of their kind.
  void flush() { is_flushing_ = true; }

  [[nodiscard]] const std::vector<Request>& of_bank(int bank) const { return banks_[bank]; }
  /// Those with a request, in no order.
  [[nodiscard]] const std::vector<int>& busy_banks() const { return busy_banks_; }
  Request take(int bank, int position);

 private:
  struct Intake {
    std::vector<Request> requests;
    /// How many of them have a bank with room.
    int movable = 0;
  };
  /// The places that a bank has for requests, or that the banks of a rank share.
  struct Pool {
    int taken = 0;
    /// Its requests in each intake.
    std::array<int, 2> waiting{};
  };
  using Position = std::vector<Request>::iterator;

  [[nodiscard]] bool wants_drain() const {
    // DRAMsim3's threshold.
    const int worth_a_drain = is_flushing_ ? 1 : 9;
    const auto writes = std::ssize(intakes_[1].requests);
    return writes >= request_capacity_ || (writes >= worth_a_drain && busy_banks_.empty());
  }
  [[nodiscard]] bool has_room_in(int bank) const {
    return pools_[bank >> pool_shift_].taken < bank_capacity_;
  }
  [[nodiscard]] Position oldest_movable(bool is_write);
  int move(Position request);
  int move_write(Cycle now);
  int move_read(Cycle accepted_before = never);
  void count_as_movable(const Pool& pool, int sign);

  int request_capacity_, bank_capacity_, pool_shift_;
  /// Reads, then writes.
  std::array<Intake, 2> intakes_;
  std::vector<std::vector<Request>> banks_;
  std::vector<Pool> pools_;
  std::vector<int> busy_banks_;
  /// Writes that the present drain has yet to move.
  int draining_ = 0;
  bool is_flushing_ = false, is_catching_up_ = false;
  Cycle overdue_before_ = 0;
};

}  // namespace perwatt::memsim
