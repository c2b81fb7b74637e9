#include "memsim/queues.hpp"

#include <algorithm>
#include <bit>

namespace perwatt::memsim {

Queues::Queues(const Device& device)
    : request_capacity_(device.request_queue),
      bank_capacity_(device.bank_queue),
      pool_shift_(device.has_rank_queues ? std::countr_zero<unsigned>(device.banks_per_rank()) : 0),
      banks_(device.banks()),
      pools_(device.banks() >> pool_shift_) {}

void Queues::push(const Request& request) {
  const int kind = request.is_write ? 1 : 0;
  intakes_[kind].requests.push_back(request);
  ++pools_[request.location.bank >> pool_shift_].waiting[kind];
  if (has_room_in(request.location.bank)) ++intakes_[kind].movable;
}

Request* Queues::pending(const Request& like, bool is_write) {
  const auto search = [&](std::vector<Request>& requests) -> Request* {
    for (Request& request : requests) {
      if (request.address == like.address && request.is_write == is_write) return &request;
    }
    return nullptr;
  };
  const Pool& pool = pools_[like.location.bank >> pool_shift_];
  const int kind = is_write ? 1 : 0;
  Request* found = search(banks_[like.location.bank]);
  return found != nullptr || pool.waiting[kind] == 0 ? found : search(intakes_[kind].requests);
}

Queues::Step Queues::move_one(Cycle now) {
  if (is_catching_up_) {
    const int bank = move_read(overdue_before_);
    is_catching_up_ = !busy_banks_.empty();
    return {bank, bank >= 0 || !is_catching_up_};
  }
  const int was_draining = draining_;
  if (draining_ == 0 && wants_drain()) draining_ = static_cast<int>(intakes_[1].requests.size());
  const int bank = draining_ > 0 ? move_write(now) : move_read();
  return {bank, bank >= 0 || draining_ != was_draining};
}

int Queues::move_read(Cycle accepted_before) {
  if (intakes_[0].movable == 0) return -1;
  const auto request = oldest_movable(false);
  return request->since < accepted_before ? move(request) : -1;
}

int Queues::move_write(Cycle now) {
  if (intakes_[1].movable == 0) return -1;
  const auto request = oldest_movable(true);
  if (const Request* reader = pending(*request, false)) {
    draining_ = 0;
    // If the drain is to start again at once, a read outside its bank would wait for ever.
    const auto& queue = banks_[reader->location.bank];
    const bool is_in_bank =
        std::ranges::any_of(queue, [&](auto& other) { return &other == reader; });
    return wants_drain() && !is_in_bank ? move_read() : -1;
  }
  --draining_;
  request->since = now;
  return move(request);
}

void Queues::favour_older_than(Cycle cycle) {
  const auto has_overdue = [&](const std::vector<Request>& requests) {
    return std::ranges::any_of(requests, [&](auto& request) { return request.since < cycle; });
  };
  overdue_before_ = cycle;
  is_catching_up_ =
      has_overdue(intakes_[0].requests) ||
      std::ranges::any_of(busy_banks_, [&](int b) { return has_overdue(of_bank(b)); });
}

Queues::Position Queues::oldest_movable(bool is_write) {
  return std::ranges::find_if(intakes_[is_write ? 1 : 0].requests, [&](const Request& request) {
    return has_room_in(request.location.bank);
  });
}

int Queues::move(Position request) {
  const int index = request->location.bank;
  const int kind = request->is_write ? 1 : 0;
  Pool& pool = pools_[index >> pool_shift_];
  if (banks_[index].empty()) busy_banks_.push_back(index);
  banks_[index].push_back(*request);
  ++pool.taken;
  intakes_[kind].requests.erase(request);
  --intakes_[kind].movable;
  --pool.waiting[kind];
  if (!has_room_in(index)) count_as_movable(pool, -1);
  return index;
}

Request Queues::take(int bank, int position) {
  Pool& pool = pools_[bank >> pool_shift_];
  if (!has_room_in(bank)) count_as_movable(pool, +1);
  --pool.taken;
  auto& queue = banks_[bank];
  const Request request = queue[position];
  queue.erase(queue.begin() + position);
  if (queue.empty()) {
    *std::ranges::find(busy_banks_, bank) = busy_banks_.back();
    busy_banks_.pop_back();
  }
  return request;
}

void Queues::count_as_movable(const Pool& pool, int sign) {
  for (const int kind : {0, 1}) intakes_[kind].movable += sign * pool.waiting[kind];
}

}  // namespace perwatt::memsim
