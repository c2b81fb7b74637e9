#pragma once

#include <algorithm>
#include <barrier>
#include <cstring>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <vector>

#include "perwatt/communicator.hpp"

namespace perwatt {

/// Ranks as threads. A message moves only when both ends have started it, as a long one does in
/// MPI, so code that relies on buffering hangs.
class ThreadRanks {
 public:
  /// Returns what each rank's `work` does.
  template <class Work>
  static auto run(int count, Work work) {
    ThreadRanks post{count};
    using Result = decltype(work(std::declval<Communicator&>()));
    std::vector<std::future<Result>> running;
    running.reserve(count);
    for (int rank = 0; rank < count; ++rank) {
      running.push_back(std::async(std::launch::async, [&, rank] {
        Rank communicator{post, rank};
        return work(communicator);
      }));
    }
    std::vector<Result> results;
    results.reserve(count);
    for (auto& result : running) results.push_back(result.get());
    return results;
  }

 private:
  explicit ThreadRanks(int count) : count_(count), meeting_(count), offers_(count) {}

  struct Message final : Transfer {
    bool is_done() override { return has_arrived; }

    std::span<std::byte> bytes;
    std::atomic<bool> has_arrived = false;
  };

  struct Rank final : Communicator {
    Rank(ThreadRanks& all, int own) : post(all), number(own) {}

    [[nodiscard]] int rank() const override { return number; }
    [[nodiscard]] int size() const override { return post.count_; }
    std::unique_ptr<Transfer> send(std::span<const std::byte> bytes, int to, int tag) override {
      return post.start({const_cast<std::byte*>(bytes.data()), bytes.size()}, {number, to, tag}, 0);
    }
    std::unique_ptr<Transfer> receive(std::span<std::byte> bytes, int from, int tag) override {
      return post.start(bytes, {from, number, tag}, 1);
    }

    std::unique_ptr<Transfer> barrier() override {
      return collective(nullptr, [](int, const void*) {});
    }
    std::unique_ptr<Transfer> broadcast(std::span<std::byte> bytes, int root) override {
      return collective(bytes.data(), [&](int peer, const void* theirs) {
        if (peer == root && peer != number)
          std::copy_n(static_cast<const std::byte*>(theirs), bytes.size(), bytes.begin());
      });
    }
    std::unique_ptr<Transfer> all_reduce(std::span<double> values, Reduction how) override {
      const std::vector<double> own{values.begin(), values.end()};
      return collective(own.data(), [&](int peer, const void* theirs) {
        for (std::size_t i = 0; i < values.size(); ++i) {
          const double a = values[i], b = static_cast<const double*>(theirs)[i];
          values[i] =
              peer == 0 ? b
                        : std::array{a + b, std::min(a, b), std::max(a, b)}[static_cast<int>(how)];
        }
      });
    }
    std::unique_ptr<Transfer> gather(const void* own, void* all, int element_bytes,
                                     std::span<const int> starts,
                                     std::optional<int> root) override {
      const std::ptrdiff_t size = element_bytes;
      return collective(own, [&](int peer, const void* theirs) {
        if (root.value_or(number) != number) return;
        std::copy_n(static_cast<const std::byte*>(theirs), (starts[peer + 1] - starts[peer]) * size,
                    static_cast<std::byte*>(all) + starts[peer] * size);
      });
    }
    std::unique_ptr<Transfer> all_to_all(std::span<const std::span<const std::byte>> out,
                                         std::span<const std::span<std::byte>> in) override {
      return collective(out.data(), [&](int peer, const void* theirs) {
        const auto part = static_cast<const std::span<const std::byte>*>(theirs)[number];
        if (part.size() != in[peer].size()) std::abort();
        std::ranges::copy(part, in[peer].begin());
      });
    }
    std::unique_ptr<Communicator> subset(std::span<const int> members) override {
      const std::scoped_lock lock{post.mutex_};
      auto& part = post.subsets_[{members.begin(), members.end()}];
      if (!part) part.reset(new ThreadRanks{static_cast<int>(members.size())});
      return std::make_unique<Rank>(
          *part, static_cast<int>(std::ranges::find(members, number) - members.begin()));
    }

    /// Every rank offers a pointer, and then calls read(peer, pointer) for each rank in order.
    std::unique_ptr<Transfer> collective(const void* own,
                                         const std::function<void(int, const void*)>& read) {
      post.offers_[number] = own;
      post.meeting_.arrive_and_wait();
      for (int peer = 0; peer < size(); ++peer) read(peer, post.offers_[peer]);
      post.meeting_.arrive_and_wait();
      auto done = std::make_unique<Message>();
      done->has_arrived = true;
      return done;
    }

    ThreadRanks& post;
    int number;
  };

  std::unique_ptr<Transfer> start(std::span<std::byte> bytes, std::array<int, 3> route, int end) {
    auto message = std::make_unique<Message>();
    message->bytes = bytes;
    const std::scoped_lock lock{mutex_};
    auto& [sent, awaited] = routes_[route];
    (end == 0 ? sent : awaited).push_back(message.get());
    if (sent.empty() || awaited.empty()) return message;
    Message *from = sent.front(), *to = awaited.front();
    if (from->bytes.size() != to->bytes.size()) std::abort();
    std::ranges::copy(from->bytes, to->bytes.begin());
    sent.pop_front();
    awaited.pop_front();
    from->has_arrived = true;
    to->has_arrived = true;
    return message;
  }

  int count_;
  std::barrier<> meeting_;
  std::vector<const void*> offers_;
  std::map<std::vector<int>, std::unique_ptr<ThreadRanks>> subsets_;
  std::mutex mutex_;
  std::map<std::array<int, 3>, std::pair<std::deque<Message*>, std::deque<Message*>>> routes_;
};

}  // namespace perwatt
