#include "memsim/queues.hpp"

#include <algorithm>
#include <bit>

namespace perwatt::memsim {

Queues::Queues(const Device& device)
    : request_capacity_(device.request_queue),
      bank_capacity_(device.bank_queue),
      slots_shift_(device.has_rank_queues ? std::countr_zero<unsigned>(device.banks_per_rank())
                                          : 0),
      banks_(device.banks()),
      slots_(device.banks() >> slots_shift_) {}

void Queues::push(const Request& request) {
  const int kind = request.is_write ? 1 : 0;
  transactions_[kind].requests.push_back(request);
  ++slots_[request.location.bank >> slots_shift_].waiting[kind];
  if (has_room_in(request.location.bank)) ++transactions_[kind].movable;
}

Request* Queues::pending(const Request& like, bool is_write) {
  const auto search = [&](std::vector<Request>& requests) -> Request* {
    for (Request& request : requests) {
      if (request.address == like.address && request.is_write == is_write) return &request;
    }
    return nullptr;
  };
  const BankSlots& slots = slots_[like.location.bank >> slots_shift_];
  const int kind = is_write ? 1 : 0;
  Request* found = search(banks_[like.location.bank]);
  return found != nullptr || slots.waiting[kind] == 0 ? found
                                                      : search(transactions_[kind].requests);
}

Queues::Step Queues::move_one(Cycle now) {
  if (is_serving_overdue_) {
    const int bank = move_read(overdue_before_);
    is_serving_overdue_ = !busy_banks_.empty();
    return {bank, bank >= 0 || !is_serving_overdue_};
  }
  const int was_draining = draining_;
  if (draining_ == 0 && wants_drain())
    draining_ = static_cast<int>(transactions_[1].requests.size());
  const int bank = draining_ > 0 ? move_write(now) : move_read();
  return {bank, bank >= 0 || draining_ != was_draining};
}

int Queues::move_read(Cycle accepted_before) {
  if (transactions_[0].movable == 0) return -1;
  const auto request = oldest_movable(false);
  return request->since < accepted_before ? move(request) : -1;
}

int Queues::move_write(Cycle now) {
  if (transactions_[1].movable == 0) return -1;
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

void Queues::prioritize_older_than(Cycle cycle) {
  const auto has_overdue = [&](const std::vector<Request>& requests) {
    return std::ranges::any_of(requests, [&](auto& request) { return request.since < cycle; });
  };
  overdue_before_ = cycle;
  is_serving_overdue_ =
      has_overdue(transactions_[0].requests) ||
      std::ranges::any_of(busy_banks_, [&](int b) { return has_overdue(of_bank(b)); });
}

Queues::Position Queues::oldest_movable(bool is_write) {
  return std::ranges::find_if(
      transactions_[is_write ? 1 : 0].requests,
      [&](const Request& request) { return has_room_in(request.location.bank); });
}

int Queues::move(Position request) {
  const int index = request->location.bank;
  const int kind = request->is_write ? 1 : 0;
  BankSlots& slots = slots_[index >> slots_shift_];
  if (banks_[index].empty()) busy_banks_.push_back(index);
  banks_[index].push_back(*request);
  ++slots.taken;
  transactions_[kind].requests.erase(request);
  --transactions_[kind].movable;
  --slots.waiting[kind];
  if (!has_room_in(index)) count_as_movable(slots, -1);
  return index;
}

Request Queues::take(int bank, int position) {
  BankSlots& slots = slots_[bank >> slots_shift_];
  if (!has_room_in(bank)) count_as_movable(slots, +1);
  --slots.taken;
  auto& queue = banks_[bank];
  const Request request = queue[position];
  queue.erase(queue.begin() + position);
  if (queue.empty()) {
    *std::ranges::find(busy_banks_, bank) = busy_banks_.back();
    busy_banks_.pop_back();
  }
  return request;
}

void Queues::count_as_movable(const BankSlots& slots, int sign) {
  for (const int kind : {0, 1}) transactions_[kind].movable += sign * slots.waiting[kind];
}

}  // namespace perwatt::memsim
