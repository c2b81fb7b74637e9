#include "backends/mpi/group.hpp"

#include <gtest/gtest.h>

#include "unit/thread_ranks.hpp"

namespace perwatt {
namespace {

TEST(Group, GathersUnequalPartsInOrderAndBroadcastsFromAnyRoot) {
  for (int size = 1; size <= 9; ++size) {
    std::vector<int> expected;
    for (int rank = 0; rank < size; ++rank) expected.insert(expected.end(), rank % 3, rank);
    const auto gathered = ThreadRanks::run(size, [](Communicator& ranks) {
      const Group group{&ranks};
      for (int root = 0; root < group.size(); ++root) {
        int value = group.rank();
        group.broadcast(std::as_writable_bytes(std::span{&value, 1}), root);
        EXPECT_EQ(value, root);
        group.barrier();
      }
      EXPECT_EQ(group.sum(group.rank()), group.size() * (group.size() - 1) / 2);
      EXPECT_EQ(group.max(group.rank()) - group.min(group.rank()), group.size() - 1);
      EXPECT_EQ(group.broadcast_value(std::string(group.rank() + 2, 'a')), "aa");
      const int parity = group.rank() % 2, count = (group.size() + 1 - parity) / 2;
      EXPECT_EQ(group.subgroup(parity, 2, count).broadcast_value(group.rank()), parity);
      return group.all_gather(std::vector(group.rank() % 3, group.rank()));
    });
    EXPECT_EQ(gathered, std::vector(size, expected));
  }
}

}  // namespace
}  // namespace perwatt
