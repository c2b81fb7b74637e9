// This is all in the header, so that it is compiled with whichever MPI the caller has.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

#include "perwatt/communicator.hpp"
#include "perwatt/errors.hpp"

namespace perwatt {

/// Works on a duplicate of the communicator, so it is made and destroyed by all ranks together.
/// MPI must have been started with MPI_THREAD_SERIALIZED or above. The collectives are MPI's
/// nonblocking ones, so that a rank can sleep while it waits.
class MpiCommunicator final : public Communicator {
 public:
  /// MPI counts in an int, so longer messages travel in pieces of `piece_bytes`.
  explicit MpiCommunicator(MPI_Comm ranks, std::size_t piece_bytes = std::size_t{1} << 30)
      : piece_bytes_(piece_bytes) {
    int level = 0;
    MPI_Query_thread(&level);
    if (level < MPI_THREAD_SERIALIZED)
      throw Error("perwatt needs MPI_Init_thread with MPI_THREAD_SERIALIZED or above.");
    const auto lock = one_call_at_a_time();
    MPI_Comm_dup(ranks, &ranks_);
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;
  ~MpiCommunicator() override {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (has_ended != 0) return;
    const auto lock = one_call_at_a_time();
    MPI_Comm_free(&ranks_);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  std::unique_ptr<Transfer> send(std::span<const std::byte> message, int to, int tag) override {
    return in_pieces(message, [&](const std::byte* piece, int bytes, MPI_Request* request) {
      MPI_Isend(piece, bytes, MPI_BYTE, to, tag, ranks_, request);
    });
  }
  std::unique_ptr<Transfer> receive(std::span<std::byte> message, int from, int tag) override {
    return in_pieces(message, [&](std::byte* piece, int bytes, MPI_Request* request) {
      MPI_Irecv(piece, bytes, MPI_BYTE, from, tag, ranks_, request);
    });
  }

  std::unique_ptr<Transfer> barrier() override {
    return start([&](Requests& started) { MPI_Ibarrier(ranks_, started.add()); });
  }
  std::unique_ptr<Transfer> broadcast(std::span<std::byte> all, int root) override {
    return in_pieces(all, [&](std::byte* piece, int bytes, MPI_Request* request) {
      MPI_Ibcast(piece, bytes, MPI_BYTE, root, ranks_, request);
    });
  }
  std::unique_ptr<Transfer> all_reduce(std::span<double> values, Reduction how) override {
    const std::array<MPI_Op, 3> operations{MPI_SUM, MPI_MIN, MPI_MAX};
    return in_pieces(values, [&](double* piece, int count, MPI_Request* request) {
      MPI_Iallreduce(MPI_IN_PLACE, piece, count, MPI_DOUBLE, operations[static_cast<int>(how)],
                     ranks_, request);
    });
  }

  std::unique_ptr<Transfer> gather(const void* own, void* all, int element_bytes,
                                   std::span<const int> starts, std::optional<int> root) override {
    return start([&](Requests& started) {
      MPI_Datatype& element = started.types.emplace_back();
      MPI_Type_contiguous(element_bytes, MPI_BYTE, &element);
      MPI_Type_commit(&element);
      std::vector<int>& counts = started.counts;
      for (int rank = 0; rank < size_; ++rank) counts.push_back(starts[rank + 1] - starts[rank]);
      if (root) {
        MPI_Igatherv(own, counts[rank_], element, all, counts.data(), starts.data(), element, *root,
                     ranks_, started.add());
      } else {
        MPI_Iallgatherv(own, counts[rank_], element, all, counts.data(), starts.data(), element,
                        ranks_, started.add());
      }
    });
  }

  // MPI_Alltoallv counts in an int. A datatype for each part lifts that limit.
  std::unique_ptr<Transfer> all_to_all(std::span<const std::span<const std::byte>> out,
                                       std::span<const std::span<std::byte>> in) override {
    return start([&](Requests& started) {
      for (const auto part : out) started.types.push_back(type_of(part));
      for (const auto part : in) started.types.push_back(type_of(part));
      std::vector<int>& counts = started.counts;
      for (const auto part : out) counts.push_back(part.empty() ? 0 : 1);
      for (const auto part : in) counts.push_back(part.empty() ? 0 : 1);
      counts.resize(counts.size() + size_);
      const int* zeros = &counts.end()[-size_];
      MPI_Ialltoallw(&origin[0], counts.data(), zeros, started.types.data(), &origin[1],
                     &counts[size_], zeros, &started.types[size_], ranks_, started.add());
    });
  }

  std::unique_ptr<Communicator> subset(std::span<const int> members) override {
    MPI_Group all = MPI_GROUP_NULL, some = MPI_GROUP_NULL;
    MPI_Comm made = MPI_COMM_NULL;
    const auto lock = one_call_at_a_time();
    MPI_Comm_group(ranks_, &all);
    MPI_Group_incl(all, static_cast<int>(members.size()), members.data(), &some);
    MPI_Comm_create_group(ranks_, some, 32767, &made);
    MPI_Group_free(&some);
    MPI_Group_free(&all);
    auto result = std::make_unique<MpiCommunicator>(made, piece_bytes_);
    MPI_Comm_free(&made);
    return result;
  }

 private:
  /// With MPI_THREAD_MULTIPLE nothing is locked. Threads may then make communicators at once, and
  /// ranks whose threads took a lock in different orders would wait for each other for ever.
  static std::unique_lock<std::recursive_mutex> one_call_at_a_time() {
    static std::recursive_mutex mutex;
    int level = 0;
    MPI_Query_thread(&level);
    if (level == MPI_THREAD_MULTIPLE) return {};
    return std::unique_lock{mutex};
  }

  /// Holds what MPI may read until the operation ends.
  struct Requests final : Transfer {
    MPI_Request* add() { return &requests.emplace_back(); }

    bool is_done() override {
      const auto lock = one_call_at_a_time();
      int done = 0;
      statuses.resize(requests.size());
      MPI_Testall(static_cast<int>(requests.size()), requests.data(), &done, statuses.data());
      for (; done != 0 && !types.empty(); types.pop_back()) MPI_Type_free(&types.back());
      return done != 0;
    }

    std::vector<MPI_Request> requests;
    std::vector<MPI_Status> statuses;
    std::vector<MPI_Datatype> types;
    std::vector<int> counts;
  };

  template <class Call>
  static std::unique_ptr<Transfer> start(Call call) {
    auto started = std::make_unique<Requests>();
    const auto lock = one_call_at_a_time();
    call(*started);
    return started;
  }

  template <class Value, class Call>
  std::unique_ptr<Transfer> in_pieces(std::span<Value> values, Call call) {
    return start([&](Requests& started) {
      const std::size_t piece = std::max<std::size_t>(piece_bytes_ / sizeof(Value), 1);
      for (std::size_t done = 0; done == 0 || done < values.size(); done += piece)
        call(values.data() + done, static_cast<int>(std::min(piece, values.size() - done)),
             started.add());
    });
  }

  /// Describes where `bytes` lie, measured from the `origin` of the sending or the receiving side.
  template <class Byte>
  [[nodiscard]] MPI_Datatype type_of(std::span<Byte> bytes) const {
    MPI_Aint base = 0;
    MPI_Get_address(&origin[std::is_const_v<Byte> ? 0 : 1], &base);
    std::vector<int> lengths;
    std::vector<MPI_Aint> offsets;
    for (std::size_t done = 0; done < bytes.size(); done += piece_bytes_) {
      lengths.push_back(static_cast<int>(std::min(piece_bytes_, bytes.size() - done)));
      MPI_Get_address(&bytes[done], &offsets.emplace_back());
      offsets.back() -= base;
    }
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_hindexed(static_cast<int>(lengths.size()), lengths.data(), offsets.data(),
                             MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
  }

  /// Two addresses, since MPI refuses MPI_BOTTOM on both sides of a call as overlapping buffers.
  static inline std::array<std::byte, 2> origin{};

  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  std::size_t piece_bytes_;
};

}  // namespace perwatt
