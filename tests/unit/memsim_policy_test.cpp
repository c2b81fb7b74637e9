// The controller beside one that follows the same policy in the plainest way: every cycle, it looks
// at every request.
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <random>

#include "memsim/channel.hpp"
#include "memsim/device_file.hpp"
#include "memsim/presets.hpp"

namespace perwatt::memsim {
namespace {

/// The cycle, the command and the bank of each.
using Schedule = std::vector<std::array<Cycle, 3>>;

class PlainController {
 public:
  explicit PlainController(const Device& device)
      : device_(device), timing_(device), banks_(device.banks()) {}

  void offer(const Request& request, Cycle cycle) {
    auto& intake = request.is_write ? writes_ : reads_;
    while (now < cycle || std::ssize(intake) == device_.request_queue) tick();
    if (!is_pending(request, true) && !is_pending(request, request.is_write))
      intake.push_back(request);
  }

  void tick() {
    if (now > 0 && now % (device_.timings.refi / device_.ranks) == 0) ++refreshes_due_;
    const auto first = refreshes_due_ > refreshes_ ? refresh_step() : std::nullopt;
    if (const auto choice = first ? first : scan()) {
      issue(*choice);
      const auto second = device_.has_two_command_buses ? scan() : std::nullopt;
      if (second && second->is_access() != choice->is_access()) issue(*second);
    }
    move_request();
    ++now;
  }

  Cycle now = 0;
  Schedule schedule;

 private:
  using Requests = std::vector<Request>;
  struct Bank {
    Requests queue;
    int row = -1, accesses = 0;
  };
  struct Choice {
    Command command;
    int bank, position;
    [[nodiscard]] bool is_access() const { return command == read || command == write; }
  };

  static bool holds(const Requests& requests, const Request& like, bool is_write) {
    return std::ranges::any_of(requests, [&](const Request& other) {
      return other.address == like.address && other.is_write == is_write;
    });
  }
  [[nodiscard]] bool is_pending(const Request& like, bool is_write) const {
    return holds(is_write ? writes_ : reads_, like, is_write) ||
           holds(banks_[like.location.bank].queue, like, is_write);
  }
  [[nodiscard]] int refreshed_rank() const { return refreshes_ % device_.ranks; }

  [[nodiscard]] std::optional<Choice> refresh_step() const {
    const int first = refreshed_rank() * device_.banks_per_rank();
    bool is_ready = timing_.earliest_refresh(refreshed_rank()) <= now;
    for (int bank = first; bank < first + device_.banks_per_rank(); ++bank) {
      if (banks_[bank].row < 0) continue;
      if (timing_.earliest(precharge, bank) <= now) return Choice{precharge, bank};
      is_ready = false;
    }
    return is_ready ? std::optional{Choice{refresh, first}} : std::nullopt;
  }

  std::optional<Choice> scan() {
    for (int turn = 1; turn <= device_.banks(); ++turn) {
      const int index = (last_bank_ + turn) % device_.banks();
      if (refreshes_due_ > refreshes_ && index / device_.banks_per_rank() == refreshed_rank())
        continue;
      const Bank& bank = banks_[index];
      const auto is_hit = [&](const Request& request) { return request.location.row == bank.row; };
      for (int position = 0; position < std::ssize(bank.queue); ++position) {
        const Request& request = bank.queue[position];
        const Command access = request.is_write ? write : read;
        const Command command = bank.row < 0 ? activate : is_hit(request) ? access : precharge;
        if (timing_.earliest(command, index) > now) continue;
        if (command == precharge &&
            (position > 0 || (bank.accesses < 4 && std::ranges::any_of(bank.queue, is_hit))))
          continue;
        last_bank_ = index;
        return Choice{command, index, position};
      }
    }
    return std::nullopt;
  }

  void issue(Choice choice) {
    schedule.push_back({now, choice.command, choice.bank});
    timing_.record(choice.command, choice.bank, now);
    Bank& bank = banks_[choice.bank];
    if (choice.command == refresh) ++refreshes_;
    if (choice.command == precharge) bank.row = -1;
    if (choice.command == activate) bank.row = bank.queue[choice.position].location.row;
    bank.accesses = choice.is_access() ? bank.accesses + 1 : 0;
    if (!choice.is_access()) return;
    bank.queue.erase(bank.queue.begin() + choice.position);
    if (!device_.closes_pages) return;
    timing_.record(precharge, choice.bank, timing_.earliest(precharge, choice.bank));
    bank.row = -1;
  }

  [[nodiscard]] bool starts_drain() const {
    return std::ssize(writes_) == device_.request_queue ||
           (writes_.size() > 8 &&
            std::ranges::all_of(banks_, [](const Bank& bank) { return bank.queue.empty(); }));
  }

  void move_request() {
    if (draining_ == 0 && starts_drain()) draining_ = std::ssize(writes_);
    move_oldest(draining_ > 0 ? writes_ : reads_);
  }

  void move_oldest(Requests& intake) {
    const auto request = std::ranges::find_if(intake, [&](const Request& waiting) {
      const int sharing = device_.has_rank_queues ? device_.banks_per_rank() : 1;
      long taken = 0;
      for (int i = 0; i < sharing; ++i)
        taken += std::ssize(banks_[waiting.location.bank / sharing * sharing + i].queue);
      return taken < device_.bank_queue;
    });
    if (request == intake.end()) return;
    if (request->is_write && is_pending(*request, false)) {
      draining_ = 0;
      if (starts_drain() && holds(reads_, *request, false)) move_oldest(reads_);
      return;
    }
    if (request->is_write) --draining_;
    banks_[request->location.bank].queue.push_back(*request);
    intake.erase(request);
  }

  Device device_;
  TimingState timing_;
  std::vector<Bank> banks_;
  Requests reads_, writes_;
  int last_bank_ = 0, refreshes_due_ = 0, refreshes_ = 0;
  std::ptrdiff_t draining_ = 0;
};

RC_GTEST_PROP(DramChannel, IssuesWhatAPlainControllerIssues, (unsigned seed)) {
  std::mt19937 random{seed};
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  Device device = load_device(preset_names()[below(3)], {"channels=1", "tRFC=50", "tREFI=900"});
  device.ranks = 1 + below(2);
  device.closes_pages = below(4) == 0;
  device.request_queue = 1 + below(14);
  device.bank_queue = 1 + below(8);
  device.has_rank_queues = below(3) == 0;
  Schedule schedule;
  Channel channel{device,
                  [&](auto& c) {
                    schedule.push_back({c.cycle, c.command, c.bank});
                  },
                  Channel::Events::everything};
  PlainController plain{device};
  const int banks = 1 + below(device.banks()), rows = 1 + below(3), columns = 1 + below(6);
  const int writes_in_four = below(4);
  for (int i = 0; i < 100; ++i) {
    const Location at{0, below(banks), below(rows), below(columns)};
    const Address address = (at.bank * rows + at.row) * columns + at.column;
    const Request request{address, at, below(4) < writes_in_four};
    const Cycle due = plain.now + (below(40) == 0 ? 400 : below(2));
    plain.offer(request, due);
    RC_ASSERT(channel.offer(request, due) == plain.now);
  }
  for (int i = 0; i < 500; ++i) plain.tick();
  channel.run_until(plain.now);
  RC_ASSERT(schedule == plain.schedule);
}

}  // namespace
}  // namespace perwatt::memsim
