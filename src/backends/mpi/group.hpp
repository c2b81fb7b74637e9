#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/index.hpp"
#include "core/units.hpp"
#include "perwatt/communicator.hpp"

namespace perwatt {

using Transfers = std::vector<std::unique_ptr<Transfer>>;

/// Yields during the first millisecond of a wait, and then sleeps, to leave the CPU to other ranks.
void pause_between_polls(Seconds waited);
/// Drops finished transfers from the list without waiting, and says whether none is left.
bool test_all(Transfers& transfers);
void wait_for(Transfer& transfer);
/// Waits for all transfers, and empties the list.
void wait_for(Transfers& transfers);

struct Traffic {
  double messages = 0;
  double bytes = 0;
};

/// The ranks of a communicator, with typed messages and collectives that wait for their end.
/// Without a communicator it is a single rank. Copies share the communicator.
class Group {
 public:
  explicit Group(Communicator* ranks = nullptr);

  /// Returns the `count` ranks from `first` on, `stride` apart. They alone call this, together.
  [[nodiscard]] Group subgroup(int first, int stride, int count) const;
  /// Returns the same ranks, with messages that do not mix with those of any other tag.
  [[nodiscard]] Group with_tag(Index tag) const;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  /// Returns the rank so many places on, round the ring.
  [[nodiscard]] int neighbour(int places) const {
    return ((rank_ + places) % size_ + size_) % size_;
  }

  /// Returns this rank's part of so many things.
  [[nodiscard]] Range share_of(Index count) const { return Range{0, count}.part(rank_, size_); }

  template <class T>
  void send(std::span<T> values, int to, Transfers& transfers) const {
    ++sent_->messages;
    sent_->bytes += values.size_bytes();
    transfers.push_back(ranks_->send(std::as_bytes(values), to, tag_));
  }
  template <class T>
  void receive(std::span<T> values, int from, Transfers& transfers) const {
    transfers.push_back(ranks_->receive(std::as_writable_bytes(values), from, tag_));
  }

  template <class Out, class In>
  void exchange(std::span<Out> out, int to, std::span<In> in, int from) const {
    Transfers both;
    receive(in, from, both);
    send(out, to, both);
    wait_for(both);
  }

  /// Counts what this rank has sent with `send`, in this group and in all that were made from it.
  [[nodiscard]] Traffic sent() const {
    return {static_cast<double>(sent_->messages), static_cast<double>(sent_->bytes)};
  }

  void barrier() const;
  void broadcast(std::span<std::byte> bytes, int root) const;
  /// Returns rank 0's plain value, vector or string on every rank.
  template <class T>
  [[nodiscard]] T broadcast_value(T value) const {
    if constexpr (std::is_trivially_copyable_v<T>) {
      broadcast(std::as_writable_bytes(std::span{&value, 1}), 0);
    } else {
      value.resize(broadcast_value(value.size()));
      broadcast(std::as_writable_bytes(std::span{value}), 0);
    }
    return value;
  }

  /// Every rank gets the result. Integers travel as doubles, and so are exact up to 2⁵³.
  void all_reduce(std::span<double> values, Reduction how) const;
  template <class T>
  [[nodiscard]] T all_reduce(T own, Reduction how) const requires std::is_arithmetic_v<T> {
    auto value = static_cast<double>(own);
    all_reduce(std::span{&value, 1}, how);
    return static_cast<T>(value);
  }
  [[nodiscard]] auto sum(auto own) const { return all_reduce(own, Reduction::sum); }
  [[nodiscard]] auto min(auto own) const { return all_reduce(own, Reduction::minimum); }
  [[nodiscard]] auto max(auto own) const { return all_reduce(own, Reduction::maximum); }

  /// Joins the vectors or strings of all ranks in order, on `root` alone.
  template <class Sequence>
  [[nodiscard]] Sequence gather(Sequence own, std::optional<int> root = 0) const {
    if (size_ == 1) return own;
    const std::vector<int> starts = gather_starts(std::ssize(own));
    Sequence all;
    all.resize(root.value_or(rank_) == rank_ ? starts.back() : 0);
    wait_for(*ranks_->gather(own.data(), all.data(), sizeof(own[0]), starts, root));
    return all;
  }
  template <class Sequence>
  [[nodiscard]] Sequence all_gather(Sequence own) const {
    return gather(std::move(own), std::nullopt);
  }

  /// Sends out(r) to each rank r, and receives in(r) from it. Both functions return spans.
  template <class Out, class In>
  void all_to_all(Out out, In in) const {
    std::vector<std::span<const std::byte>> sent;
    std::vector<std::span<std::byte>> received;
    for (int rank = 0; rank < size_; ++rank) {
      sent.push_back(std::as_bytes(out(rank)));
      received.push_back(std::as_writable_bytes(in(rank)));
    }
    wait_for(*ranks_->all_to_all(sent, received));
  }

 private:
  struct Counters {
    std::atomic<std::size_t> messages = 0, bytes = 0;
  };

  [[nodiscard]] std::vector<int> gather_starts(Index own_count) const;

  std::shared_ptr<Communicator> ranks_;
  std::shared_ptr<Counters> sent_ = std::make_shared<Counters>();
  int size_;
  int rank_;
  int tag_ = 0;
};

}  // namespace perwatt
