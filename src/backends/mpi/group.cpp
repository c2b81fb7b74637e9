#include "backends/mpi/group.hpp"

#include <climits>
#include <numeric>
#include <thread>

#include "perwatt/errors.hpp"

namespace perwatt {

void pause_between_polls(Seconds waited) {
  if (waited < Seconds{1e-3}) return std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::microseconds{20});
}

bool test_all(Transfers& transfers) {
  while (!transfers.empty() && transfers.back()->is_done()) transfers.pop_back();
  return transfers.empty();
}

void wait_for(Transfer& transfer) {
  for (const Seconds start = now(); !transfer.is_done();) pause_between_polls(now() - start);
}

void wait_for(Transfers& transfers) {
  for (const auto& transfer : transfers) wait_for(*transfer);
  transfers.clear();
}

Group::Group(Communicator* ranks)
    : ranks_(ranks, [](Communicator* /*not owned*/) {}),
      size_(ranks != nullptr ? ranks->size() : 1),
      rank_(ranks != nullptr ? ranks->rank() : 0) {}

Group Group::subgroup(int first, int stride, int count) const {
  Group part = *this;
  part.size_ = count;
  part.rank_ = (rank_ - first) / stride;
  std::vector<int> members(count);
  for (int i = 0; i < count; ++i) members[i] = first + i * stride;
  if (count > 1 && count < size_) part.ranks_ = ranks_->subset(members);
  return part;
}

Group Group::with_tag(Index tag) const {
  Group tagged = *this;
  tagged.tag_ = static_cast<int>(tag);
  return tagged;
}

void Group::barrier() const {
  if (size_ > 1) wait_for(*ranks_->barrier());
}

void Group::broadcast(std::span<std::byte> bytes, int root) const {
  if (size_ > 1) wait_for(*ranks_->broadcast(bytes, root));
}

void Group::all_reduce(std::span<double> values, Reduction how) const {
  if (size_ > 1) wait_for(*ranks_->all_reduce(values, how));
}

std::vector<int> Group::gather_starts(Index own_count) const {
  std::vector<int> starts(size_ + 1);
  std::iota(starts.begin(), starts.end(), 0);
  std::vector<Index> counts(size_);
  wait_for(*ranks_->gather(&own_count, counts.data(), sizeof(Index), starts, std::nullopt));
  if (std::reduce(counts.begin(), counts.end()) > INT_MAX)
    throw Error("MPI cannot gather more than 2^31 - 1 values.");
  std::inclusive_scan(counts.begin(), counts.end(), starts.begin() + 1);
  return starts;
}

}  // namespace perwatt
